package engine

import (
	"sync"
	"time"
)

// Progress says how far a phase of the run is. Total is zero if it is not known.
type Progress struct {
	Phase       string
	Done, Total int
	// Waiting says what has held the run up for a while, if anything has. It may quote the server.
	Waiting string
}

// Stats are the size of a run, which --verbose prints.
type Stats struct {
	// Instances counts those that were started, and Parallel those that could run at once.
	Trials, Instances, Parallel int
}

// meter reports progress from any goroutine, one at a time.
type meter struct {
	mu       *sync.Mutex
	report   func(Progress)
	progress Progress
}

func newMeter(report func(Progress)) meter {
	if report == nil {
		report = func(Progress) {}
	}
	return meter{mu: new(sync.Mutex), report: report}
}

func (m *meter) begin(phase string, total int) { m.show(Progress{Phase: phase, Total: total}) }

func (m *meter) show(progress Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if progress != m.progress {
		m.progress = progress
		m.report(progress)
	}
}

func (m *meter) step() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress.Done++
	if m.progress.Total > 0 {
		m.progress.Total = max(m.progress.Total, m.progress.Done) // a shard may come to need a tool of another
	}
	m.report(m.progress)
}

// tell calls report in turn with the reports of progress.
func (m *meter) tell(report func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	report()
}

// nameIfSlow names a piece of work as what the run waits for, from when it has taken a while until it is done.
func (m *meter) nameIfSlow(work string) (done func()) {
	const noticeable = 10 * time.Second
	timer := time.AfterFunc(noticeable, func() {
		m.tell(func() {
			m.progress.Waiting = work
			m.report(m.progress)
		})
	})
	return func() {
		timer.Stop()
		m.tell(func() {
			if m.progress.Waiting == work {
				m.progress.Waiting = ""
			}
		})
	}
}

func (r *runner) stats() Stats {
	return Stats{Trials: len(r.run.Standing()), Instances: r.target.Instances(), Parallel: r.Parallel}
}
