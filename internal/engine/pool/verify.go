package pool

import (
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// slowCall is the length of a healthy call beyond which a new instance is cheaper than proving an old one sound.
// It goes by the slowest start so far, since a busy machine slows calls and starts alike.
func (p *Pool) slowCall() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return 2*time.Second + max(p.slowestStart, p.target.StartCost())
}

// Repeatable reports whether a healthy call of the tool can show that an instance carries nothing over.
func (p *Pool) Repeatable(tool *history.Tool) bool {
	result := tool.Healthy.Result()
	return !tool.Cached && !tool.UsesService() && result != nil && result.At < p.slowCall()
}

// FirstCallDiffers reports whether the server was seen to send or write something on its first call alone.
// A healthy run on a used instance would not show that.
func (p *Pool) FirstCallDiffers() bool { return p.firstCallDiffers.Load() }

// Verify sends the next request after a trial, and completes its History with what that shows.
// With repeat, the request is the healthy call again, and unchanged says that it went as the healthy run did:
// no cache, breaker, limiter or retry budget was at work.
func (l *Lease) Verify(ctx context.Context, recipe rig.Recipe, h *history.History, repeat bool) (unchanged bool, err error) {
	in, target := l.instance, l.pool.target
	if target.Launch == nil && in.Spent() && target.Capture != history.Uncaptured {
		defer in.Drain(ctx, recipe)
	}
	defer func() {
		if l.remember(h); !unchanged {
			in.Retire()
		}
	}()
	if h.Exit != "" || h.EndedBy != history.EndedByResult {
		return false, nil
	}
	if repeat && !in.Spent() {
		next, err := l.probe(ctx, recipe, h)
		if err != nil {
			return false, err
		}
		sameBackground := in.AwaitBackground(ctx, recipe.Tool)
		if h.Fresh && h.Scenario == history.HealthyID && (!sameBackground || misbehavesInCall(h) && !misbehavesInCall(next)) {
			l.pool.firstCallDiffers.Store(true)
		}
		absorb(h, next)
		h.Answered = next.Result() != nil
		if h.Answered || h.Exit != "" {
			return sameCourse(recipe.Tool, next), nil
		}
	}
	return false, in.AskForTools(ctx, h)
}

// probe gives up on the call well before the call timeout, since a limiter may hold it for as long as it was told to.
func (l *Lease) probe(ctx context.Context, recipe rig.Recipe, after *history.History) (*history.History, error) {
	tool, target := recipe.Tool, l.pool.target
	task, patience := recipe.For(scenario.Healthy(tool)), 2*l.pool.slowCall()
	// Giving up may have been the server's policy, or the end of a retry budget that earlier trials spent.
	if route, gaveUp := abandonedRoute(tool, after); gaveUp && !after.Fresh && target.Launch != nil {
		task.Trial, patience = scenario.StatusOnce(tool, route.ID, route.RetriedStatus), patience+2*route.Backoff
	}
	task.Patience, task.Impatient, task.Brief = min(patience, target.Config.CallTimeout), true, true
	return l.instance.Run(ctx, task)
}

// misbehavesInCall reports whether the server leaked a credential, or wrote what it must not once the call was sent.
func misbehavesInCall(h *history.History) bool {
	return h.ShowsIncident() || slices.ContainsFunc(h.Frames, func(f history.Frame) bool { return f.Unlawful() && f.At >= h.Subject().Sent })
}

// abandonedRoute finds a route that the server is known to retry, but whose last request in h met a fault.
func abandonedRoute(tool *history.Tool, h *history.History) (history.RouteUse, bool) {
	for _, route := range tool.Routes {
		if sent := h.On(route.ID); route.Backoff > 0 && len(sent) > 0 && sent[len(sent)-1].Faulted() {
			return route, true
		}
	}
	return history.RouteUse{}, false
}

// absorb charges a trial with the crash, the leak or the stray output that followed it.
func absorb(h, next *history.History) {
	h.Exit = next.Exit
	if h.Exit != "" {
		h.Stderr += next.Stderr
	}
	h.StderrSecrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.StderrSecrets, next.StderrSecrets))))
	leaked := slices.ContainsFunc(h.Frames, func(f history.Frame) bool { return len(f.Secrets) > 0 })
	for _, frame := range next.Frames {
		unlawful := frame.Type == history.Stray || frame.Violation != "" || frame.Repeat && frame.ID != next.Subject().ID
		if unlawful || len(frame.Secrets) > 0 && !leaked {
			frame.At += h.Ended
			h.Frames = append(h.Frames, frame)
		}
	}
}

// sameCourse reports whether a probe went as the healthy run did, and made the retry that it may have called for.
func sameCourse(tool *history.Tool, probe *history.History) bool {
	differs := func(route history.RouteUse) bool {
		sent := len(probe.On(route.ID))
		if route.ID == probe.Route {
			return sent <= route.Count
		}
		return sent < route.Count || sent > route.Count && probe.Route.IsZero() // a retry may start the call over
	}
	result := probe.Result()
	return result != nil && result.Failed() == tool.Healthy.Result().Failed() && !slices.ContainsFunc(tool.Routes, differs)
}
