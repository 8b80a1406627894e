package explore

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
)

var (
	notes = history.ParseRoute("POST api.test/notes")
	token = history.ParseRoute("POST login.test/token")
	found = Defect{Check: "mutation.once"}
)

// model is a server that makes two attempts after 429 or 503, and gets a new token after a 401.
// guilty says whether the faults that an instance has met so far show its defect.
type model struct{ guilty func(met []Placed) bool }

func (m model) run(ctx context.Context, s Sequence, _ bool) (Outcome, error) {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
	h := &history.History{Calls: []history.Call{{Role: history.Subject}}, EndedBy: history.EndedByResult}
	var met []Placed
	for _, call := range s {
		sent := map[history.Route]int{}
		send := func(route history.Route) (fault history.Fault) {
			for _, placed := range call.Faults {
				if placed.Route == route && placed.Nth == sent[route] {
					fault, met = placed.Fault, append(met, placed)
				}
			}
			sent[route]++
			h.Exchanges = append(h.Exchanges, history.Exchange{Route: route, Call: 1, Fault: fault, TokenRequest: route == token})
			return fault
		}
		if status := send(notes).Status; status == 429 || status == 503 || status == 401 && send(token).IsZero() {
			send(notes)
		}
	}
	if m.guilty != nil && m.guilty(met) {
		return Outcome{h, []Defect{found}}, nil
	}
	return Outcome{History: h}, nil
}

func (m model) explore(t *testing.T, budget time.Duration) (result Result) {
	synctest.Test(t, func(t *testing.T) {
		healthy, err := m.run(t.Context(), Sequence{{Tool: "save"}}, true)
		require.NoError(t, err)
		tool := &history.Tool{Name: "save", Healthy: healthy.History, Routes: []history.RouteUse{{ID: notes, Safety: history.Mutates}}}
		result, err = Explorer{Tools: []*history.Tool{tool}, Seed: 1, Parallel: 3, Budget: budget, Run: m.run}.Explore(t.Context())
		require.NoError(t, err)
	})
	return result
}

func TestCoverageSaysOnlyWhatWasRun(t *testing.T) {
	// Nine faults on the write; nine more after each of 429 and 503; after 401, nine on the token and nine on the retry.
	for budget, want := range map[time.Duration]string{
		1500 * time.Millisecond:  "Tried 3 of the 9 sequences of 1 fault.",
		4500 * time.Millisecond:  "Tried all 9 sequences of 1 fault, and 3 longer ones.",
		20500 * time.Millisecond: "Tried all 45 sequences of up to 2 faults, which is the whole tree, and 15 drawn at random over several calls.",
	} {
		result := model{}.explore(t, budget)
		assert.Equal(t, want, result.Coverage)
		assert.Empty(t, result.Failures)
	}
}

// inOrder is a defect that shows once the faults have all been met, with any others between them.
func inOrder(wanted ...func(Placed) bool) func([]Placed) bool {
	return func(met []Placed) bool {
		rest := wanted
		for _, placed := range met {
			if len(rest) > 0 && rest[0](placed) {
				rest = rest[1:]
			}
		}
		return len(rest) == 0
	}
}

func TestAFailureIsFoundAndShrunk(t *testing.T) {
	status := func(route history.Route, code int) func(Placed) bool {
		return func(p Placed) bool { return p.Route == route && p.Fault.Status == code }
	}
	for want, guilty := range map[string]func([]Placed) bool{
		"502 after the commit on POST api.test/notes; call save": inOrder(status(notes, 502)),

		"429 asking to wait 2s, then 502 after the commit on POST api.test/notes; call save": inOrder(status(notes, 429), status(notes, 502)),

		"401 on POST api.test/notes; 503 on POST login.test/token; call save": inOrder(status(token, 503)),

		"404 on POST api.test/notes; call save; 503 on POST api.test/notes; call save": inOrder(status(notes, 404), status(notes, 503)),
	} {
		failures := model{guilty}.explore(t, 5*time.Minute).Failures
		require.Len(t, failures, 1, want)
		assert.Equal(t, want, failures[0].Steps().String())
		assert.NoError(t, history.Scenario{ID: failures[0].ID(), Steps: failures[0].Steps()}.Validate())
	}
}

func TestRandomSequencesLeaveRoomForTheTree(t *testing.T) {
	tree := &frontier{tools: []string{"save"}, random: rand.New(rand.NewPCG(1, 0))}
	call := Call{Tool: "save", Faults: []Placed{{Route: notes, Fault: history.Fault{Status: 404}}}}
	tree.add([]Call{call, call})
	ended, stillRunning := tree.next(), tree.next()
	outcome := &history.History{EndedBy: history.EndedByResult, Exchanges: []history.Exchange{{Fault: call.Faults[0].Fault}}}
	drawable := func() (count int) {
		for count < 100 && tree.next() != nil {
			count++
		}
		return count
	}
	tree.finish(ended, &history.Tool{}, outcome)
	assert.Less(t, drawable(), 10)
	tree.finish(stillRunning, &history.Tool{}, outcome)
	assert.Equal(t, 100, drawable())
}
