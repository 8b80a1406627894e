package engine

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/mcpconform/conform/internal/box/machine"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/rig"
)

const (
	minRigsPerCore = 2
	maxRigsPerCore = 64
	// maxRigs keeps the agents, of 3 to 5 MB each, within 400 MB.
	maxRigs = 80
	// minInstanceMemory stands in for a measurement where there is none, and covers the agent.
	minInstanceMemory = 32 << 20
)

// ceiling is the number of rigs that fit under a limit of the system's.
type ceiling struct {
	rigs  int
	limit string
}

// poolSize says how many rigs may work at once, going by what the first one uses.
func (r *runner) poolSize(first *rig.Rig) pool.Size {
	server := r.Config.Server
	sharesPort := r.Config.Upstream.Listen != "" || server.URL != "" && !strings.Contains(server.URL, "${port}")
	if r.target.Launch == nil || sharesPort && !r.target.Capture.Isolated() {
		return pool.Size{Min: 1, Max: 1}
	}
	wanted := pool.Size{Min: r.Parallel, Max: r.Parallel}
	if r.Parallel == 0 {
		wanted = sizeByCoresAndMemory(first)
	}
	// The first rig is open, so it is not part of what is free. Half of the free processes are left to others,
	// and to our own threads: Go ends a program that cannot start one.
	size, note := lowered(wanted,
		ceiling{1 + machine.FreeDescriptors()/r.target.Descriptors(), "open files (`ulimit -n`)"},
		ceiling{1 + machine.FreeProcesses()/2/r.target.Processes(), "processes (`ulimit -u`, or the cgroup's pids.max)"},
	)
	if note != "" {
		r.note("%s", note)
	}
	return size
}

// sizeByCoresAndMemory fits the rigs into half of the memory, at twice the size of the first one, which has done no work yet.
func sizeByCoresAndMemory(first *rig.Rig) pool.Size {
	cores, each := runtime.GOMAXPROCS(0), 2*max(first.Memory(), minInstanceMemory) // GOMAXPROCS heeds a cgroup's limit
	most := min(maxRigsPerCore*cores, maxRigs)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if total, err := provider(); err == nil {
			most = max(1, min(most, int(total/2/each)))
		}
	}
	return pool.Size{Min: min(minRigsPerCore*cores, most), Max: most}
}

// lowered fits a size under the ceilings. It has a note for the user if fewer rigs fit than the least that were wanted.
func lowered(wanted pool.Size, ceilings ...ceiling) (size pool.Size, note string) {
	size = wanted
	for _, c := range ceilings {
		if c.rigs < size.Min {
			note = fmt.Sprintf("Parallelism was lowered from %d to %d, to fit the limit on %s. Raise it for a faster run.", wanted.Min, c.rigs, c.limit)
		}
		size = pool.Size{Min: min(size.Min, c.rigs), Max: min(size.Max, c.rigs)}
	}
	return size, note
}
