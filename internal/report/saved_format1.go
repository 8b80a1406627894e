package report

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// The types in this file read a saved run of format 1. Their fields hide those that have changed since.

type header1 struct {
	savedHeader
	Tools []tool1 `json:"tools"`
}

type tool1 struct {
	history.Tool
	Healthy *history1 `json:"healthy"`
}

type history1 struct {
	history.History
	Exchanges []exchange1 `json:"exchanges"`
}

type exchange1 struct {
	history.Exchange
	// Fault was a description, such as "503" or "held for 6s".
	Fault string `json:"fault"`
}

func (h header1) migrate() savedHeader {
	header := h.savedHeader
	header.Settings.Checks = checksOfFormat1
	for _, old := range h.Tools {
		if old.Healthy != nil {
			healthy := old.Healthy.withSteps(&old.Tool, h.Settings)
			old.Tool.Healthy = &healthy
		}
		// Format 1 said these only in words.
		old.Skipped = strings.HasPrefix(old.Reason, "The config skips it: ")
		if problem, unrun := strings.CutPrefix(old.Reason, "A further instance of the server did not start: "); unrun {
			old.Unrun = problem
		}
		header.Tools = append(header.Tools, old.Tool)
	}
	return header
}

// checksOfFormat1 are the checks for which such a run was planned.
var checksOfFormat1 = strings.Fields(`mutation.once mutation.key-unique mutation.outcome
	retry.bounded retry.same-request retry.transient retry.permanent retry.backoff retry.jitter
	retry-after.honored retry-after.long retry-after.surfaced retry-after.malformed
	fault.reported fault.is-error fault.code fault.actionable fault.in-body fault.partial fault.no-secret fault.no-stack fault.size
	progress.token progress.increasing progress.stops progress.emitted job.polling job.failure
	server.survives server.stdout server.deadline server.slow-upstream server.responsive server.cancel
	auth.refresh url.refresh cache.errors cache.mutations cache.reuse cache.per-user path.ambiguous path.home input.no-shell`)

func (h history1) migrate(run *history.Run) history.History {
	return h.withSteps(run.Tool(h.Tool), run.Settings)
}

// withSteps takes a trial's steps from the catalogue, since format 1 stored only the scenario's id.
func (h history1) withSteps(tool *history.Tool, settings history.Settings) history.History {
	h.Trial = history.TrialID(h.Tool, h.Scenario, h.Route)
	if known, ok := scenario.ByID(h.Scenario); ok {
		route, _ := tool.Route(h.Route)
		h.Steps = known.On(tool, route, settings).Steps
	}
	for i, call := range h.Calls {
		if call.Role != history.Bystander { // a warm-up had a role of its own
			h.Calls[i].Role, h.Calls[i].Tool = history.Subject, h.Tool
		}
	}
	for _, old := range h.Exchanges {
		old.Exchange.Fault = faultDescribedAs(old.Fault, h.Steps.Faults())
		h.History.Exchanges = append(h.History.Exchanges, old.Exchange)
	}
	h.AssignCalls()
	return h.History
}

func faultDescribedAs(text string, injected []history.Fault) (fault history.Fault) {
	if i := slices.IndexFunc(injected, func(f history.Fault) bool { return f.String() == text }); i >= 0 {
		fault = injected[i]
		fault.Body, fault.BodyTimes = nil, 0
		return fault
	}
	for _, b := range history.Breaks {
		if fault.Break = b; fault.String() == text {
			return fault
		}
	}
	if delay, err := time.ParseDuration(strings.TrimPrefix(text, "held for ")); err == nil {
		return history.Fault{Delay: history.Duration(delay)}
	}
	status, _ := strconv.Atoi(strings.TrimSuffix(text, " with a bad body")) // zero where there was no fault
	return history.Fault{Status: status}
}
