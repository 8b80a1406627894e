package explore

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/history"
)

// Defect identifies a finding. Findings with equal Defects are taken to have the same cause.
type Defect struct{ Check, Tool, Wording string }

// Outcome is the last attempt of a sequence, and the defects that the checks found in any attempt.
type Outcome struct {
	History *history.History
	Defects []Defect
}

// Explorer searches the tools of one server.
type Explorer struct {
	// Tools must each have a healthy run.
	Tools    []*history.Tool
	Seed     uint64
	Parallel int
	Budget   time.Duration
	// Run runs a sequence and judges it. It is called concurrently, and its only error is that of the context.
	Run func(ctx context.Context, s Sequence, fresh bool) (Outcome, error)
}

// Result is what a search covered, and for each defect the shortest sequence that shows it.
type Result struct {
	Coverage string
	Failures []Sequence
}

// failure is a defect with the shortest sequence that has shown it so far.
type failure struct {
	Defect
	sequence Sequence
}

// Explore searches until the budget is spent, and then shrinks what it found. If ctx ends, it returns what it has.
func (e Explorer) Explore(ctx context.Context) (Result, error) {
	tree := &frontier{random: rand.New(rand.NewPCG(e.Seed, 0))}
	for _, tool := range e.Tools {
		tree.tools = append(tree.tools, tool.Name)
		tree.add(Call{Tool: tool.Name}.branches(tool, tool.Healthy))
	}
	failures := e.search(ctx, tree)

	var shrinking errgroup.Group
	shrinking.SetLimit(e.Parallel)
	for i, f := range failures {
		shrinking.Go(func() (err error) {
			failures[i].sequence, err = e.shrink(ctx, f)
			return err
		})
	}
	result, err := Result{Coverage: tree.coverage()}, shrinking.Wait()
	slices.SortStableFunc(failures, func(a, b failure) int {
		return cmp.Or(a.sequence.faults()-b.sequence.faults(), strings.Compare(a.sequence.ID(), b.sequence.ID()))
	})
	for _, f := range failures {
		result.Failures = append(result.Failures, f.sequence)
	}
	result.Failures = slices.CompactFunc(result.Failures, func(a, b Sequence) bool { return a.ID() == b.ID() })
	return result, cmp.Or(ctx.Err(), err)
}

// search runs Parallel sequences at a time. Those still running when the budget ends are discarded.
func (e Explorer) search(ctx context.Context, tree *frontier) (failures []failure) {
	ctx, cancel := context.WithTimeout(ctx, e.Budget)
	defer cancel()
	type finished struct {
		Outcome
		sequence Sequence
		err      error
	}
	results := make(chan finished)
	for running := 0; ; running-- {
		for ; running < e.Parallel && ctx.Err() == nil; running++ {
			s := tree.next()
			if s == nil {
				break
			}
			go func() {
				outcome, err := e.Run(ctx, s, len(s) > 1 || e.needsFresh(s[0]))
				results <- finished{outcome, s, err}
			}()
		}
		if running == 0 {
			return failures
		}
		done := <-results
		if done.err != nil {
			continue
		}
		tree.finish(done.sequence, e.tool(done.sequence[0].Tool), done.History)
		for _, defect := range done.Defects {
			if i := slices.IndexFunc(failures, func(f failure) bool { return f.Defect == defect }); i < 0 {
				failures = append(failures, failure{defect, done.sequence})
			} else if done.sequence.faults() < failures[i].sequence.faults() {
				failures[i].sequence = done.sequence
			}
		}
	}
}

func (e Explorer) tool(name string) *history.Tool {
	return e.Tools[slices.IndexFunc(e.Tools, func(tool *history.Tool) bool { return tool.Name == name })]
}

// needsFresh reports whether a tool signs in on its first call. A used instance would skip that request, so the faults
// would land on the wrong ones.
func (e Explorer) needsFresh(call Call) bool {
	return slices.ContainsFunc(e.tool(call.Tool).Healthy.During(0), func(x history.Exchange) bool { return x.TokenRequest })
}
