package scenario

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

const (
	// overlapDelay holds each reply for long enough that calls which are sent together are under way together.
	overlapDelay = history.Duration(200 * time.Millisecond)
	// overlappingCalls is one more than two, since a slot for the previous call would hide a flaw from a pair.
	overlappingCalls = 3
)

// production has what a server meets once it is deployed: callers who sign in, calls that overlap, and replies that are
// large or lead elsewhere.
func production() []Scenario {
	var badTokens steps
	for _, flaw := range history.BadTokens {
		badTokens = append(badTokens, step{Call: eachTool, Token: flaw})
	}
	away := fault{Status: http.StatusTemporaryRedirect, Headers: map[string]string{"Location": "//" + history.OtherHost}}
	return append([]Scenario{
		{ID: "bad-caller-tokens", Steps: badTokens, aim: noRoute,
			when: asksForToken, needs: "a server that asks for OAuth tokens"},
		{
			// The call with no token shows whether the tool is public.
			ID: "caller-token-expires", aim: noRoute, OfServer: true, NeedsSuccess: true,
			when: func(tool *history.Tool, run *history.Run) bool {
				return asksForToken(tool, run) && tool.Healthy.Clock == history.VirtualClock
			},
			needs: "a server that asks for OAuth tokens, on the virtual clock",
			Steps: steps{
				{Call: eachTool, Token: history.NoCallerToken}, {Call: eachTool, Token: history.ExpiringToken},
				sleep(history.ExpiringLife + history.PastLeeway), {Call: eachTool, Token: history.LapsedToken},
			},
		},
		{
			// The first call is alone, and shows what the server carries from call to call by design.
			ID: "overlapping-calls", aim: allRoutes, NeedsSuccess: true, fit: addSecondCaller,
			when: func(tool *history.Tool, _ *history.Run) bool { return !tool.Cached || len(tool.TextArguments) > 0 }, needs: "calls that get past the cache",
			Steps: steps{
				{Call: eachTool, Marked: true}, everywhere(fault{Delay: overlapDelay}),
				{Call: eachTool, Marked: true, Times: overlappingCalls, Background: true},
			},
		},
		{
			ID: "large-reply", Steps: steps{once(fault{Break: history.Large}), call},
			aim: eachRoute, on: repliesRecords, needs: "a reply of JSON objects", NeedsSuccess: true,
		},
		{ID: "307-same-host", Steps: steps{once(fault{Status: http.StatusTemporaryRedirect}), call}, NeedsSuccess: true},
		{
			ID: "308-same-host", Steps: steps{once(fault{Status: http.StatusPermanentRedirect}), call},
			NeedsSuccess: true, ThoroughOnly: true,
		},
		{ID: "307-other-host", Steps: steps{once(away), call}, aim: eachRoute},
	}, tokenEnds()...)
}

func asksForToken(tool *history.Tool, _ *history.Run) bool {
	return tool.Healthy != nil && tool.Healthy.SignIn != ""
}

// addSecondCaller lets another caller's call overlap the rest, where requests show whose call they belong to. It goes
// first, so that its session is open before any of them is under way.
func addSecondCaller(trial *Trial, _ history.RouteUse, _ history.Settings) {
	if trial.Tool.NamesCaller() {
		second := step{Call: eachTool, User: 2, Marked: true, Background: true}
		trial.Steps = slices.Insert(trial.Steps, len(trial.Steps)-1, second)
	}
}

func repliesRecords(tool *history.Tool, route history.RouteUse) bool {
	reply := healthyReply(tool, route)
	hasRoom := strings.HasPrefix(reply, "{") || strings.Contains(reply, `"id":`)
	return hasRoom && repliesJSON(tool, route) && !streams(tool, route)
}

// tokenEnds are the ways in which a token or a cookie that the upstream issued stops working.
func tokenEnds() []Scenario {
	lasting := func(lifetime time.Duration) step {
		return replies(history.Replies{TokenLifetime: history.Duration(lifetime)})
	}
	uncached := step{Call: eachTool, Marked: true}
	revoke := step{Inject: &history.Injection{Faults: []fault{{Status: http.StatusUnauthorized}}}}
	all := []Scenario{
		{ID: "token-revoked", Steps: steps{start, uncached, revoke, uncached, uncached}},
		{ID: "token-already-expired", Steps: steps{lasting(-time.Second), start, uncached, lasting(time.Hour), uncached}},
		{ID: "parallel-at-expiry", Steps: steps{
			replies(history.Replies{TokenLifetime: history.Duration(shortLife), RefreshOnce: true}), start, call,
			replies(history.Replies{RefreshOnce: true}), sleep(shortLife + pastExpiry), anyRequest(fault{Delay: overlapDelay}),
			{Call: eachTool, Marked: true, Times: overlappingCalls, Background: true},
		}},
	}
	for i := range all {
		all[i].aim, all[i].wait, all[i].OfServer = noRoute, 2*time.Second, true
		all[i].when, all[i].needs = usesIssuedToken, "a token that the mock gave out"
	}
	// A timer that renews the token has no call to report its error to. The life outlasts the usual margin of 5 minutes.
	const life = 10 * time.Minute
	return append(all, Scenario{
		ID: "refresh-fails-while-idle", aim: noRoute, OfServer: true,
		Steps: steps{lasting(life), start, call, anyRequest(fault{Status: http.StatusServiceUnavailable}), sleep(life + pastExpiry), uncached, heal},
		when: func(tool *history.Tool, run *history.Run) bool {
			return usesIssuedToken(tool, run) && tool.Healthy.Clock == history.VirtualClock
		},
		needs: "a token that the mock gave out, on the virtual clock",
	})
}

func usesIssuedToken(tool *history.Tool, run *history.Run) bool {
	return tool.Succeeded && isStartedByUs(tool, run) &&
		slices.ContainsFunc(tool.Healthy.Exchanges, func(e history.Exchange) bool { return e.Token != "" })
}
