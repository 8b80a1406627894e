package engine

import "sync"

// Progress says how far a phase of the run is. Total is zero if it is not known.
type Progress struct {
	Phase       string
	Done, Total int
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

func (m *meter) begin(phase string, total int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress = Progress{Phase: phase, Total: total}
	m.report(m.progress)
}

func (m *meter) step() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress.Done++
	m.report(m.progress)
}

func (r *runner) stats() Stats {
	return Stats{Trials: len(r.trials), Instances: r.target.Instances(), Parallel: r.Parallel}
}
