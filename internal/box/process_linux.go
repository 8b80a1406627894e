package box

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes the agent the parent of processes that detach from the server.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // the process group still covers most without it
}

// orphans lists the agent's children.
func orphans() []int { return childrenOf(os.Getpid()) }

func childrenOf(pid int) []int {
	var children []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is valid
	for _, list := range lists {
		for _, number := range numbersIn(list) {
			children = append(children, int(number))
		}
	}
	return children
}

// numbersIn reads the fields of a file under /proc, after the process's name if it has one. Words count as zero.
func numbersIn(path string) []uint64 {
	text, _ := os.ReadFile(path) // empty if the process has gone
	var numbers []uint64
	for field := range strings.FieldsSeq(string(text[bytes.LastIndexByte(text, ')')+1:])) {
		number, _ := strconv.ParseUint(field, 10, 64)
		numbers = append(numbers, number)
	}
	return numbers
}

// usageOf adds up the descendants of a process, those that it has reaped included.
func usageOf(pid int) Usage {
	// These index stat(5) after the name, and statm. Linux reports 100 ticks a second on every platform.
	const own, reaped, threads, resident, shared, tick = 11, 13, 17, 1, 2, 10 * time.Millisecond
	ticks := func(pid, field int) time.Duration {
		if stat := numbersIn(fmt.Sprintf("/proc/%d/stat", pid)); len(stat) > field+1 {
			return time.Duration(stat[field]+stat[field+1]) * tick
		}
		return 0
	}
	usage := Usage{CPU: ticks(pid, reaped)}
	if stat := numbersIn(fmt.Sprintf("/proc/%d/stat", pid)); len(stat) > threads {
		usage.Threads = int(stat[threads])
	}
	for _, child := range childrenOf(pid) {
		below := usageOf(child)
		usage.CPU += ticks(child, own) + below.CPU
		usage.Memory += below.Memory
		usage.Threads += below.Threads
		if pages := numbersIn(fmt.Sprintf("/proc/%d/statm", child)); len(pages) > shared {
			usage.Memory += (pages[resident] - pages[shared]) * uint64(os.Getpagesize())
		}
	}
	return usage
}

// fileCapabilities are what root keeps, so that it can use the files that it could outside.
var fileCapabilities = []uintptr{unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_SETUID, unix.CAP_SETGID}

// dropPrivileges leaves children of this thread no way to change the sandbox's mounts or network.
func dropPrivileges() error {
	err := errors.Join(
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	)
	for capability := uintptr(0); err == nil; capability++ {
		if slices.Contains(fileCapabilities, capability) {
			continue
		}
		if err = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			return nil // past the kernel's last capability
		}
	}
	return fmt.Errorf("dropping privileges: %w", err)
}

// setTimerSlack says how late the timers of the calling thread, and of all that it starts, may fire.
func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) // it only saves processor time
}
