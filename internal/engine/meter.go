package engine

import (
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Progress says how far a phase of the run is. Total is zero if it is not known.
type Progress struct {
	Phase       string
	Done, Total int
}

// Stats are what a run cost.
type Stats struct {
	Wall time.Duration
	// Chain is the longest chain of steps that wait for each other: the longest one of each phase.
	Chain                 time.Duration
	HarnessCPU, ServerCPU time.Duration
	Cores, Parallel       int
	Trials, Instances     int
}

// Floor is the least time in which the same work could be done on these cores.
func (s Stats) Floor() time.Duration {
	return max(s.Chain, (s.HarnessCPU+s.ServerCPU)/time.Duration(max(s.Cores, 1)))
}

type meter struct {
	mu       *sync.Mutex
	report   func(Progress)
	progress Progress
	// chain covers the phases that are over, and longest the current one.
	chain, longest time.Duration
	cpuAtStart     time.Duration
}

func newMeter(report func(Progress)) meter {
	if report == nil {
		report = func(Progress) {}
	}
	return meter{mu: new(sync.Mutex), report: report, cpuAtStart: cpuTime()}
}

func (m *meter) begin(phase string, total int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.chain, m.longest, m.progress = m.chain+m.longest, 0, Progress{Phase: phase, Total: total}
	m.report(m.progress)
}

func (m *meter) step(took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.longest = max(m.longest, took)
	m.progress.Done++
	m.report(m.progress)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (r *runner) stats() Stats {
	used := r.target.Usage()
	return Stats{
		Wall: r.run.Duration, Chain: r.meter.chain + r.meter.longest,
		HarnessCPU: cpuTime() - r.meter.cpuAtStart + used.AgentCPU, ServerCPU: used.ServerCPU,
		Cores: runtime.GOMAXPROCS(0), Parallel: r.Parallel, Trials: len(r.trials), Instances: used.Instances,
	}
}
