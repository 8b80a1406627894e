// Package machine reports how many descriptors and processes are left, and recognises errors that come from running out
// of resources.
package machine

import (
	"errors"
	"fmt"
	"math"
	"os"
	"syscall"
)

// Unlimited is returned for a limit that is not set, or cannot be read.
const Unlimited = math.MaxInt32

// FreeDescriptors is how many more files and sockets this process may open.
func FreeDescriptors() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur >= Unlimited {
		return Unlimited
	}
	open, err := os.ReadDir("/dev/fd")
	if errors.Is(err, syscall.EMFILE) {
		return 0
	}
	return max(0, int(limit.Cur)-len(open))
}

// Shortage is an error that says nothing about the server under test: conform or the machine ran out of something.
type Shortage struct {
	// Of names the resource that ran out, and Remedy says how to get more.
	Of, Remedy string
	Cause      error
}

func (s *Shortage) Error() string {
	return fmt.Sprintf("conform ran short of %s (%v): %s, or lower --parallel", s.Of, s.Cause, s.Remedy)
}

func (s *Shortage) Unwrap() error { return s.Cause }

// OutOfProcesses returns a [Shortage] of processes or threads.
func OutOfProcesses(cause error) error {
	return &Shortage{"processes", "raise `ulimit -u` or the cgroup's pids.max", cause}
}

// OutOfMemory returns a [Shortage] of memory.
func OutOfMemory(cause error) error { return &Shortage{"memory", "give the machine more", cause} }

// ShortageIn returns the [Shortage] that a failed system call shows, or nil if it shows none.
func ShortageIn(err error) error {
	if known := new(Shortage); errors.As(err, &known) {
		return known
	}
	var errno syscall.Errno
	errors.As(err, &errno)
	switch errno {
	case syscall.EMFILE, syscall.ETOOMANYREFS:
		return &Shortage{"file descriptors", "raise `ulimit -n`", err}
	case syscall.ENFILE:
		return &Shortage{"file descriptors", "raise the system's fs.file-max", err}
	case syscall.EAGAIN: // Go retries this on sockets and pipes, so it must come from fork
		return OutOfProcesses(err)
	case syscall.ENOMEM, syscall.ENOBUFS:
		return OutOfMemory(err)
	}
	return nil
}
