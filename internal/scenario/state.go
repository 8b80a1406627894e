package scenario

import (
	"fmt"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// sessions are the scenarios about what a server keeps between calls: tokens, signed URLs and caches.
func sessions() []Scenario {
	expiredToken := forever(fault{Status: 401})
	expiredToken.SameCredential = true
	signed := func(id string) Scenario {
		return Scenario{
			ID: "signed-url-" + id, Kind: history.SignedURL, Fresh: true, when: succeeded,
			on: func(tool *history.Tool, route history.RouteUse) bool {
				return tool.SignedURL != nil && tool.SignedURL.Fetch == route.ID
			},
		}
	}
	all := []Scenario{
		{ID: "401-once", Kind: history.Unauthorized, Script: once(fault{Status: 401})},
		{ID: "401-parallel", Kind: history.Unauthorized, Script: expiredToken, Client: CallInParallel, wait: time.Second},
	}
	for _, status := range []int{403, 410} {
		refused := signed(fmt.Sprint(status))
		refused.Script = once(fault{Status: status})
		all = append(all, refused)
	}
	expired, expiring := signed("expired"), signed("expiring")
	expired.Replies = history.Replies{URLLifetime: history.Duration(-time.Minute)}
	expiring.Replies, expiring.Client = history.Replies{URLLifetime: history.Duration(3 * time.Second)}, CallAfterExpiry
	return append(all, expired, expiring,
		Scenario{
			ID: "fail-then-heal", Kind: history.Healed, Script: forever(fault{Status: 500}), Client: CallAgainHealed,
			aim: allRoutes, when: succeeded,
		},
		Scenario{
			ID: "same-call-twice", Kind: history.SameCallTwice, Client: CallTwice, aim: noRoute,
			when: func(tool *history.Tool, _ *history.Run) bool { return tool.Succeeded && tool.Mutates() },
		},
		Scenario{
			ID: "read-across-ttl", Kind: history.AcrossTTL, Client: CallAcrossTTL, Fresh: true, aim: noRoute,
			when: func(tool *history.Tool, _ *history.Run) bool { return tool.Succeeded && tool.CacheTTL > 0 },
		},
		Scenario{
			ID: "two-users", Kind: history.TwoUsers, Client: CallAsTwoUsers, Fresh: true, aim: noRoute,
			when: func(tool *history.Tool, run *history.Run) bool {
				return run.Server.Transport == "http" && run.Server.Users > 1 && tool.Succeeded && tool.OnlyReads()
			},
		},
	)
}

func inputs() []Scenario {
	path := func(id string, kind history.Kind, form string) Scenario {
		return Scenario{
			ID: id, Kind: kind, Path: form, aim: noRoute,
			when: func(tool *history.Tool, _ *history.Run) bool { return tool.PathArgument != "" },
		}
	}
	return []Scenario{
		path("relative-path", history.AmbiguousPath, "%s"),
		path("file-uri", history.AmbiguousPath, "file://${scratch}/%s"),
		path("home-path", history.HomePath, "~/%s"),
		path("spaced-path", history.HomePath, "${scratch}/my déjà vu %s"),
		{
			ID: "shell-text", Kind: history.ShellArguments, Script: forever(fault{Status: 500}), Client: CallWithShellText, aim: noRoute,
			when: func(tool *history.Tool, run *history.Run) bool {
				return run.Server.Capture.Isolated() && len(tool.TextArguments) > 0 && !tool.RunsCommands
			},
		},
	}
}
