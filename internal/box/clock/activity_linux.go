//go:build amd64 || arm64

package clock

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// activity reads from /proc whether a thread sleeps, and whether it has run. Its files stay open between looks.
type activity struct {
	stat, schedstat, syscall int
	// ran is the thread's schedstat when it was last seen asleep. It changes whenever the thread runs.
	ran string
	// stuckAt is its schedstat when it was last seen at work, and stuckSince when that last changed.
	stuckAt    string
	stuckSince time.Time
	// exited marks a leader that has ended while its other threads live.
	exited bool
}

func (th *thread) open() (err error) {
	if th.stat != 0 {
		return nil
	}
	for name, file := range map[string]*int{"stat": &th.stat, "schedstat": &th.schedstat, "syscall": &th.syscall} {
		path := fmt.Sprintf("/proc/%d/task/%[1]d/%s", th.tid, name)
		if *file, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
			th.close()
			return fmt.Errorf("reading a thread's %s in /proc: %w", name, err)
		}
	}
	return nil
}

func (a *activity) close() {
	for _, file := range []int{a.stat, a.schedstat, a.syscall} {
		if file > 0 {
			_ = unix.Close(file) // it was only read
		}
	}
	*a = activity{}
}

func readInto(buffer []byte, file int) []byte {
	n, _ := unix.Pread(file, buffer, 0) // nothing, if the thread has gone
	return buffer[:max(0, n)]
}

func (th *thread) canBeWatched() error {
	if err := th.open(); err != nil {
		return err
	}
	if counts := bytes.Fields(readInto(make([]byte, 64), th.schedstat)); len(counts) < 3 || string(counts[2]) == "0" {
		return errors.New("the kernel keeps no schedstat")
	}
	return nil
}

// sleeps reports whether the thread waits for an event, as opposed to a processor, a disk or the tracer.
func (th *thread) sleeps() bool {
	const threadsField = 17 // of stat(5), counting from the state
	var buffer [512]byte
	stat := readInto(buffer[:], th.stat)
	_, fields, _ := bytes.Cut(stat[max(0, bytes.LastIndexByte(stat, ')')):], []byte(" "))
	if bytes.HasPrefix(fields, []byte("Z")) {
		// The parent of any other zombie is about to be woken.
		th.exited = th.tid == th.process.pid && string(bytes.Fields(fields)[threadsField]) != "1"
		return th.exited
	}
	return bytes.HasPrefix(fields, []byte("S"))
}

// beginsRest is the first of two looks at a thread.
func (th *thread) beginsRest() bool {
	var buffer [128]byte
	ran := string(readInto(buffer[:], th.schedstat))
	if th.woken || th.process == nil || !th.sleeps() || ran != th.ran && !th.call.isWait() && !th.exited && !th.awaitsEvent() {
		return false
	}
	th.ran = ran
	return true
}

// stuckPatience is longer than a busy machine keeps a thread from its processor or its disk.
const stuckPatience = 10 * time.Second

// stuck is for a thread that is not at rest. It returns an error once that has lasted, and the thread has not run either.
func (th *thread) stuck() error {
	var buffer [128]byte
	if ran := readInto(buffer[:], th.schedstat); string(ran) != th.stuckAt {
		th.stuckAt, th.stuckSince = string(ran), time.Now()
	}
	if th.stuckAt == "" || time.Since(th.stuckSince) < stuckPatience {
		return nil
	}
	return errors.New("one of its threads is stopped, or waits for something that conform cannot see")
}

// stillRests is the second look. If it holds, the thread has slept all the time since the first.
func (th *thread) stillRests() bool {
	var buffer [128]byte
	return th.ran != "" && !th.woken && th.sleeps() && string(readInto(buffer[:], th.schedstat)) == th.ran
}
