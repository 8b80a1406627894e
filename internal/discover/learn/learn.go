// Package learn searches for arguments and replies that a server accepts, guided by the errors that it gives.
package learn

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// The most calls of one tool, and the most starts of a server, that a search makes.
const (
	maxCalls  = 64
	maxStarts = 16
)

// Attempt makes one call with no fault. It ends at the result, at the call timeout, or once a request has been polled
// 8 times. An error ends the search.
type Attempt func(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error)

// Tool is a tool as its server lists it.
type Tool struct {
	Name, Description         string
	InputSchema, OutputSchema json.RawMessage
}

// Input is what is known of a tool before it is called.
type Input struct {
	Tool Tool
	// All are the server's tools, whose schemas tell its words for the states of a job.
	All     []Tool
	Config  config.Tool
	Replies *reply.Plan
	Seed    uint64
	// Source may be nil.
	Source *Source
	// Budget is how long the calls of the search may take together, and how long those after its first success may.
	// Zero sets no limit.
	Budget time.Duration
	// Known is what an earlier search found, or nil.
	Known *Known
}

// Outcome is the best that the search found.
type Outcome struct {
	// OtherArguments are as valid as Arguments, but differ where that is possible.
	Arguments, OtherArguments json.RawMessage
	Replies                   *reply.Plan
	// Best is the call with Arguments and Replies.
	Best     *history.History
	Attempts int
	// Succeeded says that Best ended well. A result that reads as an error did not, though it may lack isError.
	Succeeded bool
	// TextArguments name the top-level arguments that take a string of the caller's choosing.
	TextArguments []string
	// PathArgument is the dotted path of the argument that seems to hold a local file.
	PathArgument string
	// Settings are the made-up arguments and the learned replies of Best, as conform.yaml would give them.
	Settings config.Tool
	// Reason says why the call did not reach the upstream or did not end well, and Remedy is what would mend that.
	Reason string
	Remedy config.Remedy
	// Known lets a later search skip ahead. It is nil if the budget ended this one. Reused says that the input's did so.
	Known  *Known
	Reused bool
	// Hurried says that the budget ended the tries that follow a success, which look for jobs, pages and signed URLs.
	Hurried bool
}

// Call searches for a call of the tool that reaches the upstream and succeeds.
func Call(ctx context.Context, in Input, attempt Attempt) (Outcome, error) {
	s := newSearch(in, maxCalls, observer(ctx, in.Tool, attempt))
	s.arguments = newArguments(in)
	replies := in.Replies.ForTool(in.Tool.Name).Learn(func(l *reply.Learned) {
		l.Seed, l.Words, l.Probe = in.Seed, reply.WordsFor(s.doneWords[0], s.enums), s.doneWords[:wordsPerCall]
		l.Stateless = true // the search edits the replies that it sees, which must be the route's own
	})
	best := s.prove(in.Known, replies)
	reused := best != nil
	if !reused {
		best = s.run(candidate{arguments: s.arguments.make(sample.Options{}), replies: replies})
	}
	cut := s.outOfTime()
	s.elapsed = 0
	if s.err != nil {
		return Outcome{Attempts: s.attempts}, s.err
	}
	best = s.goFurther(best)
	known := best.known()
	if best.blank && slices.ContainsFunc(best.awaited(), func(e history.Exchange) bool { return !e.Reads() }) {
		best.good = true // a write need not show anything
	} else if best.good {
		best = s.polish(best)
	}
	var reason string
	var remedy config.Remedy
	if s.err == nil {
		reason, remedy = s.explain(best)
	}
	if s.err != nil {
		return Outcome{Attempts: s.attempts}, s.err
	}

	if cut = cut && !best.good; cut {
		reason += fmt.Sprintf(". The search for a call that works was stopped after %s (--discovery-timeout)", in.Budget)
	}

	out := Outcome{
		Hurried: best.good && s.outOfTime(), Reused: reused,
		Arguments: best.arguments, OtherArguments: s.arguments.other(best), Best: best.history, Attempts: s.attempts,
		Replies: best.replies, Succeeded: best.good, Settings: s.settings(best), Reason: reason, Remedy: remedy,
		TextArguments: s.arguments.texts(), PathArgument: s.arguments.localFile(best.arguments),
	}
	if best.polled == nil || !best.good {
		out.Replies = best.replies.Learn(func(l *reply.Learned) { l.Probe = nil })
	}
	if !cut && !out.Hurried {
		out.Known = known
	}
	return out, nil
}

func observer(ctx context.Context, tool Tool, attempt Attempt) func(candidate) (*step, error) {
	return func(c candidate) (*step, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		h, err := attempt(ctx, c.arguments, c.replies)
		if err != nil {
			return nil, err
		}
		return observeCall(tool, c, h), nil
	}
}

// Startup searches for replies with which a server starts and lists its tools. The first try is with plan itself,
// which is returned if nothing works. No try begins once they have taken budget together, unless that is zero.
func Startup(ctx context.Context, plan *reply.Plan, budget time.Duration, try func(context.Context, *reply.Plan) (h *history.History, ok bool)) (*reply.Plan, bool) {
	s := newSearch(Input{Seed: plan.Learned().Seed, Budget: budget}, maxStarts, func(c candidate) (*step, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		h, ok := try(ctx, c.replies)
		return observeStart(c, h, ok), nil
	})
	if best := s.run(candidate{replies: plan}); best != nil && best.good {
		return best.replies, true
	}
	return plan, false
}
