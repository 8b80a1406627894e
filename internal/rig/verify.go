package rig

import (
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/reply"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/mockupstream"
)

// slowCall is the length of a healthy call beyond which a new instance is cheaper than proving an old one sound.
const slowCall = 2 * time.Second

// Repeatable reports whether a healthy call of the tool can show that an instance carries nothing over.
func Repeatable(tool *history.Tool) bool {
	result := tool.Healthy.Result()
	return !tool.Cached && result != nil && result.At < slowCall
}

// Verify sends the next request after a trial, and completes its History with what that shows.
// With repeat, the request is the healthy call again, and unchanged says that it went as the healthy run did:
// no cache, breaker, limiter or retry budget was at work.
func (r *Rig) Verify(ctx context.Context, subject Subject, tool *history.Tool, h *history.History, repeat bool) (unchanged bool, err error) {
	if r.box == nil && r.spent && r.target.Capture != history.Uncaptured {
		defer r.drain(ctx, subject, tool)
	}
	if h.Exit != "" || h.EndedBy != history.EndedByResult {
		return false, nil
	}
	if repeat && !r.spent {
		next, err := r.probe(ctx, subject, tool, h)
		if err != nil {
			return false, err
		}
		absorb(h, next)
		h.Answered = next.Result() != nil
		if unchanged = sameCourse(tool, next); unchanged || h.Answered || h.Exit != "" {
			r.spent = r.spent || !unchanged
			return unchanged, nil
		}
	}
	r.spent = true
	r.mock.Inject()
	request := r.session.List(ctx, "")
	defer request.Release()
	select {
	case <-request.Returned:
	case <-r.exited():
	case <-time.After(max(r.target.startPatience(), r.target.Config.CallTimeout)):
	}
	if h.Answered = request.Answered(); !h.Answered {
		sleep(ctx, linger) // for a dying server to be reaped
		h.Exit, h.Problem = r.exit(), r.tap.Problem()
	}
	return false, ctx.Err()
}

// probe gives up on the call well before the call timeout, since a limiter may hold it for as long as it was told to.
func (r *Rig) probe(ctx context.Context, subject Subject, tool *history.Tool, after *history.History) (*history.History, error) {
	trial, patience := healthy(tool), 2*slowCall
	// Giving up may have been the server's policy, or the end of a retry budget that earlier trials spent.
	if route, gaveUp := abandonedRoute(tool, after); gaveUp && !after.Fresh && r.box != nil {
		trial, patience = scenario.RetryProbe(tool, route), patience+2*route.Backoff
	}
	defer r.awaitBackground(ctx, tool)
	return r.run(ctx, subject, trial, manner{patience: min(patience, r.target.Config.CallTimeout)})
}

// awaitBackground gives the requests that a call does not wait for a moment to arrive, or they would land in the next trial.
func (r *Rig) awaitBackground(ctx context.Context, tool *history.Tool) {
	timeout := time.After(linger)
	for _, sent := range tool.Healthy.Exchanges {
		if !slices.Contains(tool.Background, sent.Route) || sent.TokenRequest || sent.Start < tool.Healthy.Subject().Sent {
			continue
		}
		for !slices.ContainsFunc(r.mock.Exchanges(), func(e mockupstream.Exchange) bool { return e.Request.Route == sent.Route.String() }) {
			select {
			case <-r.mock.Changed():
			case <-timeout:
				return
			case <-ctx.Done():
				return
			}
		}
	}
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

// awaitQuiet waits until the last upstream request, if there was one, is quiet old. It gives up after patience.
func (r *Rig) awaitQuiet(ctx context.Context, quiet, patience time.Duration) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && ctx.Err() == nil; {
		exchanges := r.mock.Exchanges()
		if len(exchanges) == 0 {
			return
		}
		remaining := quiet - time.Since(exchanges[len(exchanges)-1].Start)
		if remaining <= 0 {
			return
		}
		sleep(ctx, remaining)
	}
}

// drain lets an abandoned call finish on a server that cannot be replaced, or its retries would land in the next trial.
func (r *Rig) drain(ctx context.Context, subject Subject, tool *history.Tool) {
	quiet := maxLinger
	for _, route := range tool.Routes {
		quiet = max(quiet, 4*route.Backoff)
	}
	r.mock.Reset(mockupstream.Behaviour{Healthy: subject.Replies.Responder(reply.Options{BaseURL: r.baseURL}), CloseConnections: true})
	_ = r.proxy.Set() // if it cannot listen again, neither can the next rig, which reports that
	sleep(ctx, quiet)
	r.awaitQuiet(ctx, quiet, r.target.Config.CallTimeout)
}

// absorb charges a trial with the crash or the stray output that followed it.
func absorb(h, next *history.History) {
	h.Exit = next.Exit
	if h.Exit != "" {
		h.Stderr += next.Stderr
	}
	for _, frame := range next.Frames {
		if frame.Type == history.Stray || frame.Violation != "" || frame.Repeat && frame.ID != next.Subject().ID {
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
