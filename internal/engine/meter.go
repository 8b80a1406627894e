package engine

import (
	"fmt"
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
	m.report(m.progress)
}

// noticeable is how long a tool's discovery may take before it is named.
const noticeable = 10 * time.Second

func (s *schedule) showProgress() {
	if !s.discovering {
		progress := Progress{Phase: "running trials", Done: s.finished, Total: s.finished + s.running + len(s.queue)}
		if s.running == s.waiting {
			progress.Waiting = fmt.Sprintf("calls that may take %s (--call-timeout; --quick leaves them out)", s.Config.CallTimeout)
		}
		s.meter.show(progress)
		return
	}
	progress := Progress{Phase: "discovering tools", Total: len(s.safe) + len(s.risky)}
	var slow []string
	for i, work := range s.tools {
		if !work.ended.IsZero() {
			progress.Done++
		} else if !work.began.IsZero() && time.Since(work.began) > noticeable {
			slow = append(slow, s.target.Secrets.Mask(s.selected[i].Name))
		}
	}
	progress.Total = max(progress.Total, progress.Done) // a shard may come to need a tool of another
	if len(slow) > 0 {
		progress.Waiting = "the discovery of " + slow[0]
	}
	if len(slow) > 1 {
		progress.Waiting += fmt.Sprintf(" and %d more", len(slow)-1)
	}
	s.meter.show(progress)
}

func (r *runner) stats() Stats {
	return Stats{Trials: len(r.trials), Instances: r.target.Instances(), Parallel: r.Parallel}
}
