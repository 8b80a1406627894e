package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/mcpconform/conform/internal/wait"
)

// occupyCores runs one spinning process per core until ctx ends.
func occupyCores(ctx context.Context) error {
	for range runtime.NumCPU() {
		spinner := exec.CommandContext(ctx, "sh", "-c", "while kill -0 $PPID; do :; done") // so that it cannot outlive this process
		if err := spinner.Start(); err != nil {
			return err
		}
		go func() { _ = spinner.Wait() }() // it ends by being killed
	}
	return nil
}

// machineCPU is the processor time used so far. It stands in for that of the servers, which no parent waits for.
func machineCPU() time.Duration {
	times, err := cpu.Times(false)
	if err != nil {
		return 0
	}
	return seconds(times[0].User + times[0].Nice + times[0].System)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// usage is conform's own processor time, and the peak memory of it and its agents, in bytes.
type usage struct {
	cpu     time.Duration
	peakPSS int
}

// watchHarness delivers the usage of a process when ctx ends.
func watchHarness(ctx context.Context, pid int) <-chan usage {
	const beat, beatsPerMemorySample = 100 * time.Millisecond, 20 // reading the memory of a hundred agents takes a while
	result := make(chan usage, 1)
	go func() {
		var used usage
		harness := process.Process{Pid: int32(pid)}
		for beats := 1; wait.For(ctx, beat); beats++ {
			if times, err := harness.Times(); err == nil {
				used.cpu = seconds(times.User + times.System)
			}
			if beats%beatsPerMemorySample == 0 {
				used.peakPSS = max(used.peakPSS, familyPSS(strconv.Itoa(pid)))
			}
		}
		result <- used
	}()
	return result
}

// familyPSS is the memory of a process and its children.
func familyPSS(parent string) (bytes int) {
	pids := []string{parent}
	lists, _ := filepath.Glob("/proc/" + parent + "/task/*/children") // the pattern is valid
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		pids = append(pids, strings.Fields(string(children))...)
	}
	for _, pid := range pids {
		rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // and so may a process
		_, field, _ := strings.Cut(string(rollup), "\nPss:")
		var kilobytes int
		_, _ = fmt.Sscan(field, &kilobytes)
		bytes += kilobytes << 10
	}
	return bytes
}
