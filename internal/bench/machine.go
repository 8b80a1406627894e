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
