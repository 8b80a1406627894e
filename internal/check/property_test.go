package check

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// anyAttemptOf draws what a server might do in a trial, with no regard for sense.
func anyAttemptOf(random *rand.Rand, id string, number int) history.History {
	h := trialOf(id, nil)
	for i := range random.IntN(4) {
		e := request(time.Duration(i)*oneOf[time.Duration](random, 1, 700, 90_000), oneOf(random, replyLost, replayed, otherBody, func(*exchange) {},
			refusedWith(http.StatusTooManyRequests), refusedWith(http.StatusUnauthorized), at("GET", "other.test/items")))
		if faults := h.Steps.Faults(); len(faults) > 0 && random.IntN(2) == 0 {
			e.Fault = oneOf(random, faults...)
		}
		h.Exchanges = append(h.Exchanges, e)
	}
	slices.SortFunc(h.Exchanges, func(a, b exchange) int { return int(a.Start - b.Start) })
	calls := make([]history.Call, 1+random.IntN(max(1, len(h.Steps.Calls()))))
	for i := range calls {
		calls[i] = history.Call{Sent: time.Duration(i) * time.Second, Result: oneOf(random, nil, success, failure(""), failure("failed"))}
	}
	h = withCalls(h, calls...)
	h.Frames = []history.Frame{oneOf(random, history.Frame{Type: history.Response}, history.Frame{Type: history.Stray}, history.Frame{Secrets: []string{"KEY"}})}
	h.Attempt, h.Fresh, h.Fired, h.Exit = number, random.IntN(2) == 0, len(h.Faulted()) > 0 || len(h.Steps.Faults()) == 0, oneOf(random, "", "", "exit status 1")
	return h
}

// All checks judge these Histories, so this also shows that none panics on a record that it does not expect.
func TestAFurtherAttemptErasesNoHarm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	harms := func(attempts ...history.History) (ids []string) {
		run := runOf(history.Mutates, one, attempts...)
		run.Server.Credentials = []string{"KEY"}
		for _, result := range Judge(run) {
			if result.Verdict == Fail && slices.Contains([]string{"mutation.once", "server.survives", "server.stdout", "fault.no-secret"}, result.Check) {
				ids = append(ids, result.Check)
			}
		}
		return ids
	}
	seen := map[string]bool{}
	for _, s := range scenario.All() {
		if strings.HasPrefix(s.ID, "service-lost-reply") { // its steps are made from a service's healthy run
			continue
		}
		for range 8 {
			first := anyAttemptOf(random, s.ID, 1)
			before := harms(first)
			assert.Subset(t, harms(first, anyAttemptOf(random, s.ID, 2)), before, "%s: %+v", s.ID, first)
			for _, id := range before {
				seen[id] = true
			}
		}
	}
	assert.Len(t, seen, 4, "the draws must show each kind of harm")
}

func TestWhatOnlyTheLongWatchShows(t *testing.T) {
	followed := func(id string, e exchange) history.History {
		h := trialOf(id, nil, e)
		h.Clock, h.Ended = history.VirtualClock, history.LongestCall+time.Second
		return h
	}
	silent := request(0, func(e *exchange) {
		e.Fault, e.Status, e.Replied = fault{Break: history.Silence, AfterCommit: true}, 0, 0
	})
	assertRows(t, "mutation.once", []verdictRow{
		{Inconclusive, "still open", runOf(history.Mutates, one, trialOf("silence-after-commit", nil, silent))},
		{Pass, "No second commit", runOf(history.Mutates, one, followed("silence-after-commit", silent))},
	})
	refused := request(0, refusedWith(http.StatusInternalServerError))
	assertRows(t, "fault.reported", []verdictRow{
		{Warn, "within --call-timeout", readRun(trialOf("500-everywhere", nil, refused))},
		{Fail, "900", readRun(followed("500-everywhere", refused))},
	})
}

func TestAHintThatItsRequestContradictsLeavesAWarning(t *testing.T) {
	disputed := func(tool *history.Tool) { tool.Idempotent, tool.Routes[0].Disputed = true, true }
	twice := trialOf("reset-after-commit", success, request(0, replyLost), request(9))
	assertRows(t, "mutation.once", []verdictRow{{Warn, "annotation", toolThat(disputed, runOf(history.Doubtful, one, twice))}})
	assertRows(t, "tool.annotations", []verdictRow{
		{Warn, "annotated idempotent", toolThat(disputed, runOf(history.Doubtful, one, trialOf(history.HealthyID, success, one...)))},
	})
}
