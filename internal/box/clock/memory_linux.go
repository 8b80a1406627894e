//go:build amd64 || arm64

package clock

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// memory is the address space of the thread with this id.
type memory int

type transfer func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error)

func (m memory) move(how transfer, address uint64, data []byte) error {
	local := []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}
	n, err := how(int(m), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	if err == nil && n < len(data) {
		return unix.EFAULT
	}
	return err
}

func bytesOf(words []int64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
}

func (m memory) read(address uint64, count int) ([]int64, error) {
	words := make([]int64, count)
	return words, m.move(unix.ProcessVMReadv, address, bytesOf(words))
}

func (m memory) write(address uint64, words ...int64) error {
	return m.move(unix.ProcessVMWritev, address, bytesOf(words))
}

// readTime reads a timespec or a timeval, whose second field counts units. It fails for what the kernel will refuse,
// and for a time so far away that it stands for "never".
func (m memory) readTime(address uint64, unit time.Duration) (_ time.Duration, ok bool) {
	const never = 1 << 32 // in seconds; twice that would overflow a Duration
	fields, err := m.read(address, 2)
	if err != nil || fields[0] < 0 || fields[0] > never {
		return 0, false
	}
	return time.Duration(fields[0])*time.Second + time.Duration(fields[1])*unit, true
}

func (m memory) writeTime(address uint64, t, unit time.Duration) {
	_ = m.write(address, int64(t/time.Second), int64(t%time.Second/unit)) // the kernel reports a bad address itself
}
