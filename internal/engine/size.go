package engine

import (
	"runtime"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/mcpconform/conform/internal/rig"
)

const (
	minRigsPerCore = 8
	maxRigsPerCore = 64
	// maxRigs keeps the agents within a few hundred megabytes.
	maxRigs = 128
	// minInstanceMemory stands in for a measurement where there is none, and covers the agent.
	minInstanceMemory = 32 << 20
)

// poolSize fits the rigs into half of the memory, at twice the size of the first one, which has done no work yet.
func (r *runner) poolSize(first *rig.Rig) rig.Size {
	server := r.Config.Server
	sharesPort := r.Config.Upstream.Listen != "" || server.URL != "" && !strings.Contains(server.URL, "${port}")
	if r.target.Launch == nil || sharesPort && !r.target.Capture.Isolated() {
		return rig.Size{Min: 1, Max: 1}
	}
	if r.Parallel > 0 {
		return rig.Size{Min: r.Parallel, Max: r.Parallel}
	}
	cores, each := runtime.GOMAXPROCS(0), 2*max(first.Memory(), minInstanceMemory) // GOMAXPROCS heeds a cgroup's limit
	most := min(maxRigsPerCore*cores, maxRigs)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if total, err := provider(); err == nil {
			most = max(1, min(most, int(total/2/each)))
		}
	}
	return rig.Size{Min: min(minRigsPerCore*cores, most), Max: most}
}
