package discover

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mcpconform/conform/internal/discover/classify"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// findHealthyRun sets the recipe, the healthy run and its routes. It also returns two more calls on that instance, if
// the tool can have any.
func (e *exploration) findHealthyRun(ctx context.Context) (again *history.History, err error) {
	lease, err := e.Pool.Lease(ctx)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	defer func() { e.Seen = append(e.Seen, lease.TakeIncidents()...) }()

	s := &search{exploration: e, lease: lease}
	err = s.find(ctx)
	if errors.Is(err, ErrEscaped) {
		e.Tool.Healthy = s.last
		e.Tool.Healthy.Answered, e.Tool.Succeeded = true, s.last.Result().Succeeded()
	}
	if err != nil {
		return nil, err
	}
	tool, healthy := &e.Tool, s.last
	tool.Healthy, tool.Endless = healthy, healthy.Result() == nil && healthy.Subject().Failure == ""
	e.Found.Known, e.Reused, e.Hurried = e.outcome.Known, e.outcome.Reused, e.outcome.Hurried
	e.Target.NoteHabits(healthy)
	healthy.MarkUnprompted(e.Target.IsHabit)
	tool.Routes, tool.Background = classify.Routes(healthy)
	e.limitRoutes()

	lease.Verify(ctx, e.Recipe.For(scenario.Healthy(tool)), healthy)
	// A hosted server's writes are real, so nothing is repeated there.
	if !healthy.Answered || len(tool.Routes) == 0 || tool.UsesService() || e.Target.Capture == history.Uncaptured {
		return nil, nil
	}
	task := e.Recipe.For(scenario.Repeat(tool, 2))
	task.Brief = true
	if again, err = lease.Call(ctx, task); err != nil {
		return nil, err
	}
	e.keep(again)
	classify.Repeat(tool, again)
	if err := e.findFirstRetry(ctx, lease); err != nil {
		return nil, err
	}
	return again, e.findExpiring(ctx, lease)
}

func forLearning(tool client.Tool) learn.Tool {
	return learn.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema}
}

// search makes the calls that look for a healthy run.
type search struct {
	*exploration
	lease *pool.Lease
	// fresh has the next call made on a fresh instance.
	fresh bool
	// lastWasFirst says that the latest call was the first of its instance, or a repeat of that one.
	lastWasFirst bool
	// sent holds the routes that the search has seen, and last and previous its latest calls.
	sent            map[history.Route]bool
	last, previous  *history.History
	previousReplies *reply.Plan
}

// find leaves the healthy run in last. The search takes any instance, since a start costs as much as dozens of calls.
// The healthy run is what a fresh one does, and if that is more, the search is made again from there.
func (s *search) find(ctx context.Context) error {
	for {
		beganFresh := s.fresh
		if err := s.learn(ctx); err != nil {
			return err
		}
		s.Recipe.Arguments, s.Recipe.Replies = s.outcome.Arguments, s.outcome.Replies
		if s.outcome.Best == s.previous && (s.lastWasFirst || s.Target.Launch == nil) {
			return nil
		}
		s.fresh = true
		if err := s.call(ctx, s.Recipe); err != nil {
			return err
		}
		isNew := func(x history.Exchange) bool { return !s.sent[x.Route] && !x.TokenRequest }
		same := !slices.ContainsFunc(untilResult(s.last).Exchanges, isNew) && s.last.Result().Failed() == s.outcome.Best.Result().Failed()
		if same || beganFresh || s.Target.Launch == nil {
			return nil
		}
		s.fresh = true
	}
}

func (s *search) learn(ctx context.Context) (err error) {
	input := learn.Input{
		Tool: forLearning(s.listed), Config: s.declared, Replies: s.Target.Startup.ForTool(s.listed.Name),
		Seed: s.Seed, Source: s.Source, Budget: s.Budget,
	}
	if s.Discoverer.Known != nil {
		input.Known = s.Discoverer.Known(s.listed)
	}
	for _, other := range s.Listed {
		input.All = append(input.All, forLearning(other))
	}
	s.sent, s.previous = map[history.Route]bool{}, nil
	s.outcome, err = learn.Call(ctx, input, s.try)
	return err
}

func (s *search) try(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error) {
	recipe := s.Recipe
	recipe.Arguments, recipe.Replies = arguments, replies
	err := s.call(ctx, recipe)
	// The server may have cached a reply from an earlier guess, and so not see the better one.
	if err == nil && !s.mustReach && s.Target.Launch != nil && s.missedChange(replies) {
		s.fresh = true
		err = s.call(ctx, recipe)
	}
	if err != nil {
		return nil, err
	}
	if s.mustReach && !classify.ShowsCapture(s.input(), s.last) {
		return nil, ErrEscaped
	}
	s.previous, s.previousReplies = untilResult(s.last), replies
	for _, x := range s.previous.Exchanges {
		s.sent[x.Route] = true
	}
	return s.previous, nil
}

// missedChange reports whether the last call, on a used instance, left out the first request whose reply has changed
// since the previous call with its arguments.
func (s *search) missedChange(replies *reply.Plan) bool {
	earlier, h := s.previous, s.last
	if earlier == nil || h.Fresh || string(earlier.Subject().Arguments) != string(h.Subject().Arguments) {
		return false
	}
	changed := earlier.Where(func(x history.Exchange) bool {
		return !x.TokenRequest && replies.DiffersOn(s.previousReplies, x.Route) // a sound server keeps a token
	})
	return len(changed) > 0 && len(h.On(changed[0].Route)) == 0
}

// untilResult returns a copy without the requests of the aftermath, whose replies cannot change the result.
func untilResult(whole *history.History) *history.History {
	h := *whole
	if over, ended := h.AllOverAt(); ended {
		h.Exchanges = slices.DeleteFunc(slices.Clone(h.Exchanges), func(x history.Exchange) bool { return x.Start > over+history.InFlight })
	}
	return &h
}

func (s *search) call(ctx context.Context, recipe rig.Recipe) error {
	task := recipe.For(scenario.Healthy(&s.Tool))
	// A call on a used instance never becomes the healthy run, unless there is no other instance.
	task.Fresh, task.Brief, s.fresh = s.fresh, !s.fresh && s.Target.Launch != nil, false
	err := s.run(ctx, task)
	if s.lastWasFirst = err == nil && s.last.Fresh; s.lastWasFirst && s.last.Stalled() && s.last.Result().Failed() && !s.mustReach {
		task.Fresh, task.Brief = false, false
		return s.run(ctx, task)
	}
	return err
}

func (s *search) run(ctx context.Context, task rig.Task) error {
	h, err := s.lease.Call(ctx, task)
	if err != nil {
		return err
	}
	if s.last != nil {
		s.keep(s.last)
	}
	s.last = h
	return nil
}
