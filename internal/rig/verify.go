package rig

import (
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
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
// no cache, breaker or limiter was at work.
func (r *Rig) Verify(ctx context.Context, subject Subject, tool *history.Tool, h *history.History, repeat bool) (unchanged bool, err error) {
	if h.Exit != "" || h.EndedBy != history.EndedByResult {
		return false, nil
	}
	if repeat && !r.spent {
		next, err := r.probe(ctx, subject, tool)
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
	case <-time.After(r.target.startPatience()):
	}
	if h.Answered = request.Answered(); !h.Answered {
		sleep(ctx, linger) // for a dying server to be reaped
		h.Exit, h.Problem = r.exit(), r.tap.Problem()
	}
	return false, ctx.Err()
}

// probe gives up on the call well before the call timeout, since a limiter may hold it for as long as it was told to.
func (r *Rig) probe(ctx context.Context, subject Subject, tool *history.Tool) (*history.History, error) {
	return r.run(ctx, subject, healthy(tool), manner{patience: min(2*slowCall, r.target.Config.CallTimeout)})
}

// absorb charges a trial with the crash or the stray output that followed it.
func absorb(h, next *history.History) {
	h.Exit = next.Exit
	if h.Exit != "" {
		h.Stderr += next.Stderr
	}
	for _, frame := range next.Frames {
		if frame.Type == history.Stray || frame.Repeat && frame.ID != next.Subject().ID {
			frame.At += h.Ended
			h.Frames = append(h.Frames, frame)
		}
	}
}

func sameCourse(tool *history.Tool, next *history.History) bool {
	result := next.Result()
	return result != nil && result.Failed() == tool.Healthy.Result().Failed() &&
		!slices.ContainsFunc(tool.Routes, func(route history.Route) bool { return len(next.On(route.ID)) != route.Count })
}
