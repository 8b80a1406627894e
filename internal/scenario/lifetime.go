package scenario

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

const (
	// manyFailures is past the size of most connection pools, and past the threshold of any circuit breaker.
	manyFailures = 36
	// usualAttempts is how many failures one call of a server that retries is taken to meet.
	usualAttempts = 3
	// shortLife is the lifetime of a token that is to expire between two calls.
	shortLife = 2 * time.Second
)

var (
	start       = step{Start: true}
	awaitResult = step{Await: history.AwaitResult}
)

// lifetime has the scenarios about the server as a whole, from its start to its exit. Each goes to one tool.
func lifetime() []Scenario {
	// The sleep gives the requests that a server does not wait for the time to fail.
	starting := func(id string, trouble step) Scenario {
		return Scenario{ID: id + "-at-start", Steps: steps{trouble, start, sleep(time.Second), heal, call}, when: connectsAtStart, needs: "a server that conform starts, and that connects to something before its first call"}
	}
	unavailable := starting("503", anyRequest(fault{Status: 503}))
	unavailable.ThoroughOnly = true
	many := func(status int) steps {
		return steps{everywhere(fault{Status: status}), {Call: eachTool, Times: manyFailures, Background: true}, awaitResult, heal, call}
	}
	all := []Scenario{
		starting("refused", network(history.Network{Refuse: true})), starting("429", anyRequest(fault{Status: 429})), unavailable,
		{
			ID: "input-closes", Steps: steps{call, {Stop: true}},
			when: func(tool *history.Tool, run *history.Run) bool {
				return run.Server.Transport == "stdio" && !tool.Endless
			},
			needs: "a server on stdio",
		},
		{ID: "many-500s-then-heal", Steps: many(500), when: reachedAndSucceeded, needs: "an upstream", fit: countRetriesAsFailures},
		{ID: "many-404s-then-heal", Steps: many(404), when: reachedAndSucceeded, needs: "an upstream"},
		{ID: "sign-in-fails-then-heal", Steps: steps{anyRequest(fault{Status: 503}), call, heal, call}, when: signsIn, needs: "a sign-in", stateful: true},
		{
			// The first call gets a token, so that the 401 meets a request to the API and the 503 meets the refresh.
			ID: "refresh-fails-then-heal", Steps: steps{call, anyRequest(fault{Status: 401}, fault{Status: 503}), call, heal, call},
			fit:   func(trial *Trial, _ history.RouteUse, _ history.Settings) { trial.Stateful = signsIn(trial.Tool, nil) },
			when:  func(tool *history.Tool, run *history.Run) bool { return reachedAndSucceeded(tool, run) && !tool.Cached },
			needs: "a request that a second call sends too",
		},
		{
			ID:    "short-lived-token",
			Steps: steps{replies(history.Replies{TokenLifetime: history.Duration(shortLife)}), start, call, sleep(shortLife + pastExpiry), call},
			when:  usesIssuedToken,
			needs: "a token that the mock gave out",
		},
	}
	for i := range all {
		all[i].aim, all[i].wait, all[i].OfServer = noRoute, 2*time.Second, true
	}
	return all
}

// anyRequest is like everywhere, but also meets token requests and background traffic. The last fault repeats.
func anyRequest(faults ...fault) step {
	return step{Inject: &history.Injection{Route: history.AnyRoute, Faults: faults, Forever: true}}
}

func isStartedByUs(tool *history.Tool, run *history.Run) bool {
	return tool.Reached && run.Server.StartedByUs()
}

func connectsAtStart(tool *history.Tool, run *history.Run) bool {
	return isStartedByUs(tool, run) && !run.Server.QuietStart
}

func reachedAndSucceeded(tool *history.Tool, _ *history.Run) bool {
	return tool.Awaits() && tool.Succeeded
}

func signsIn(tool *history.Tool, _ *history.Run) bool {
	return tool.Succeeded && slices.ContainsFunc(tool.Healthy.Exchanges, func(e history.Exchange) bool {
		return e.TokenRequest
	})
}

func countRetriesAsFailures(trial *Trial, _ history.RouteUse, _ history.Settings) {
	if trial.Tool.Retries() {
		trial.Steps[1].Times /= usualAttempts
	}
}

// Plainness is higher for a tool that is better suited to the scenarios about the server.
func Plainness(tool *history.Tool) int {
	traits := []bool{tool.Testable(), tool.Awaits(), tool.Succeeded, !tool.OnlyTCP(), !tool.Cached, tool.Job == nil, tool.OnlyReads(), len(tool.Routes) == 1}
	return slices.Index(append(traits, false), false)
}

// ChooseForServer picks the tool that takes the scenarios about the server: the first of the plainest.
func ChooseForServer(tools []history.Tool, unsampled []string) {
	best := 0
	for i := range tools {
		if Plainness(&tools[i]) > Plainness(&tools[best]) {
			best = i
		}
	}
	for i := range tools {
		if i != best && !history.MatchAny(unsampled, tools[i].Name) {
			tools[i].ServerStandIn = tools[best].Name
		}
	}
}
