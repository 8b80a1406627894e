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
	"syscall"
	"time"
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

// cpu is processor time. The machine's stands in for that of the servers, which no parent waits for.
type cpu struct{ machine, own time.Duration }

func (c cpu) minus(earlier cpu) cpu { return cpu{c.machine - earlier.machine, c.own - earlier.own} }

func cpuSoFar() cpu {
	const tick = 10 * time.Millisecond // USER_HZ
	var user, nice, system time.Duration
	stat, _ := os.ReadFile("/proc/stat") // Linux has it
	_, _ = fmt.Sscanf(string(stat), "cpu %d %d %d", &user, &nice, &system)
	var own syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &own) // it fails only for wrong arguments
	return cpu{(user + nice + system) * tick, time.Duration(own.Utime.Nano() + own.Stime.Nano())}
}

// watchMemory delivers, when ctx ends, the peak PSS in bytes of this process and its children, which are the agents.
func watchMemory(ctx context.Context) <-chan int {
	result := make(chan int, 1)
	go func() {
		for peak := 0; ; {
			select {
			case <-time.After(2 * time.Second):
				peak = max(peak, harnessPSS())
			case <-ctx.Done():
				result <- peak
				return
			}
		}
	}()
	return result
}

func harnessPSS() (bytes int) {
	pids := []string{strconv.Itoa(os.Getpid())}
	lists, _ := filepath.Glob("/proc/self/task/*/children") // the pattern is valid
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
