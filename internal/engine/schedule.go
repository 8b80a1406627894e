package engine

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// schedule runs discovery, trials and confirmations side by side. Its state belongs to one goroutine, to which
// the others send their news as functions.
type schedule struct {
	*discovery
	ctx       context.Context
	scenarios []scenario.Scenario
	news      chan func()
	workers   sync.WaitGroup

	// tools follows the selected tools, and byName those whose discovery has ended.
	tools       []toolWork
	byName      map[string]*toolWork
	discovering bool
	err         error

	// queue has the most urgent attempt first. running counts those that have left it, and waiting those of them
	// that may take the call timeout.
	queue                      []job
	running, waiting, finished int
	// firstFresh holds, for each scenario that may take the call timeout, the first trial that got a fresh instance.
	firstFresh map[string]*planned
	confirmation
}

// toolWork is how far one tool has come.
type toolWork struct {
	// tool is nil until its discovery has ended.
	tool         *history.Tool
	began, ended time.Time
	// offered says that it has been given the sampled scenarios, or been found not to need them.
	offered bool
	trials  []*planned
	// busy counts the pending attempts that will be over soon.
	busy int
	// findings are those of its finished trials, unless stale says that there are newer ones.
	findings []finding
	stale    bool
}

// job is one attempt to make.
type job struct {
	trial *planned
	task  rig.Task
	run   func(context.Context, rig.Task) (pool.Attempts, error)
}

// runSchedule leaves the trials in the runner, in the order of the plan.
func (r *runner) runSchedule(ctx context.Context, d *discovery, scenarios []scenario.Scenario) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &schedule{
		discovery: d, ctx: ctx, scenarios: scenarios, news: make(chan func()), discovering: true,
		tools: make([]toolWork, len(d.all)), byName: map[string]*toolWork{}, firstFresh: map[string]*planned{}, confirmation: newConfirmation(),
	}
	d.began = func(i int) { s.news <- func() { s.tools[i].began = time.Now() } }
	d.ended = func(i int) {
		found := d.all[i]
		s.news <- func() { s.discovered(i, found) }
	}
	s.workers.Go(func() {
		err := d.exploreAll(ctx)
		s.news <- func() { s.endDiscovery(err) }
	})

	beat := time.NewTicker(time.Second)
	defer beat.Stop()
	for s.discovering || s.running > 0 {
		s.showProgress()
		select {
		case hear := <-s.news:
			hear()
		case <-beat.C:
			s.offerSampled()
		}
		if s.err = cmp.Or(s.err, ctx.Err()); s.err != nil {
			cancel()
			continue
		}
		s.review()
		s.dispatch()
	}
	s.workers.Wait()
	return s.err
}

// add makes trials part of their tool's work, unless they are already. One that discovery has run is not run again.
func (s *schedule) add(trials []scenario.Trial) (all []*planned) {
	for _, trial := range trials {
		work := s.byName[trial.Tool.Name]
		if i := slices.IndexFunc(work.trials, func(p *planned) bool { return p.ID == trial.ID && p.Route == trial.Route }); i >= 0 {
			all = append(all, work.trials[i])
			continue
		}
		p := &planned{Trial: trial}
		for _, h := range s.found[trial.Tool.Name].Seen {
			if h.Trial == trial.Key() {
				p.add(h)
			}
		}
		all, work.trials, work.stale = append(all, p), append(work.trials, p), true
		if len(p.attempts) == 0 {
			s.enqueue(s.firstAttempt(p))
		}
	}
	return all
}

// firstAttempt gives a trial that may take the call timeout a fresh instance, so that a finding needs no second run.
// Where starts are costly only the first of each scenario gets one, since a warning is confirmed only once.
func (s *schedule) firstAttempt(p *planned) job {
	j := s.jobOf(p)
	switch {
	case !p.MayTimeOut() || p.Fresh:
	case s.frugal && !p.Hangs() && !p.Tool.Retries(): // it is asked for a long wait, and will hardly take it
	case s.firstFresh[p.ID] == nil || s.firstFresh[p.ID] == p:
		j.task.Fresh, s.firstFresh[p.ID] = true, p
	case !s.frugal:
		j.task.Fresh = true
	}
	return j
}

func (s *schedule) jobOf(p *planned) job { return job{p, s.taskOf(p.Trial), s.pool.Run} }

func (s *schedule) enqueue(j job) {
	if j.trial.pending++; !j.trial.MayTimeOut() {
		s.byName[j.trial.Tool.Name].busy++
	}
	at := sort.Search(len(s.queue), func(i int) bool { return s.queue[i].task.Urgency < j.task.Urgency })
	s.queue = slices.Insert(s.queue, at, j)
}

// dispatch hands attempts to the pool, which decides how many run. It holds back the rest to spare their goroutines.
func (s *schedule) dispatch() {
	for len(s.queue) > 0 && (s.running-s.waiting < s.Parallel || s.queue[0].trial.MayTimeOut()) {
		j := s.queue[0]
		s.queue[0], s.queue = job{}, s.queue[1:]
		if s.running++; j.trial.MayTimeOut() {
			s.waiting++
		}
		ctx, cancel := context.WithCancel(s.ctx)
		if j.trial.cancel = cancel; j.trial.dropped {
			cancel()
		}
		s.workers.Go(func() {
			defer cancel()
			attempts, _ := j.run(ctx, j.task) // its only error is that of the context
			for i, h := range attempts {
				attempts[i] = rig.Shrunk(h)
			}
			s.news <- func() { s.finish(j.trial, attempts) }
		})
	}
}

func (s *schedule) finish(p *planned, attempts pool.Attempts) {
	work := s.byName[p.Tool.Name]
	if p.MayTimeOut() {
		s.waiting--
	} else {
		work.busy--
	}
	s.running, s.finished, work.stale = s.running-1, s.finished+1, true
	p.pending, p.cancel = p.pending-1, nil
	p.add(attempts...)
}
