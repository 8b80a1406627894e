//go:build amd64 || arm64

package clock

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"
)

// output watches the kernel's counts of all that an isolated program sends: the packets of its network, and each
// process's writes. While they stand still, the caller has heard nothing, and so cannot have come to owe anything.
type output struct {
	files []int
	first []byte
}

// watchOutput returns nil where the counts cannot be read, or where the network carries others' packets too.
func (t *Tracer) watchOutput(n Neighbours) *output {
	if !n.Isolated {
		return nil
	}
	paths := []string{"/proc/self/net/dev"}
	for p := range t.onePerProcess() {
		if p == nil {
			return nil
		}
		paths = append(paths, "/proc/"+strconv.Itoa(p.pid)+"/io")
	}
	o := new(output)
	for _, path := range paths {
		file, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			o.close()
			return nil
		}
		o.files = append(o.files, file)
	}
	o.first = o.counts()
	return o
}

// counts returns nil if any cannot be read.
func (o *output) counts() (all []byte) {
	var buffer [2048]byte
	for _, file := range o.files {
		content := readInto(buffer[:], file)
		if len(content) == 0 {
			return nil
		}
		all = append(all, content...)
	}
	return all
}

func (o *output) isUnchanged() bool {
	return o != nil && o.first != nil && bytes.Equal(o.counts(), o.first)
}

func (o *output) close() {
	if o == nil {
		return
	}
	for _, file := range o.files {
		_ = unix.Close(file) // it was only read
	}
}
