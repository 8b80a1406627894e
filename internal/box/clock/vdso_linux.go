//go:build amd64 || arm64

package clock

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// stubEntries says where each function starts in the stub. Its first 8 bytes hold the address of the offset.
var stubEntries = map[string]uint64{"clock_gettime": 8, "gettimeofday": 128, "time": 192}

// redirectVDSO makes a process that has just been executed read its time through the stub. It returns the address at
// which the stub looks for the offset: the value of the last entry of the auxiliary vector, which nothing else reads.
//
// The stub replaces the vDSO's section headers, which no loader needs. The kernel gives the process its own copy of
// the page. Hiding the vDSO would work too, but every reading of the time would then stop in the tracer.
func redirectVDSO(tid int, stack uint64) (offsetAddress uint64, err error) {
	base, offsetAddress, err := readAuxiliaryVector(memory(tid), stack)
	if err != nil || base == 0 {
		return offsetAddress, err
	}
	var header elf.Header64
	if err := memory(tid).move(unix.ProcessVMReadv, base, unsafe.Slice((*byte)(unsafe.Pointer(&header)), unsafe.Sizeof(header))); err != nil {
		return 0, err
	}
	room := uint64(header.Shnum) * uint64(header.Shentsize)
	if room < uint64(len(stub)) {
		return 0, errors.New("the kernel's vDSO has no room for the stub")
	}
	image := make([]byte, header.Shoff+room)
	if err := memory(tid).move(unix.ProcessVMReadv, base, image); err != nil {
		return 0, err
	}
	patches, err := symbolPatches(image, header.Shoff)
	if err != nil {
		return 0, fmt.Errorf("reading the kernel's vDSO: %w", err)
	}
	patches[header.Shoff] = append(binary.LittleEndian.AppendUint64(nil, offsetAddress), stub[8:]...)
	patches[uint64(unsafe.Offsetof(header.Shnum))] = make([]byte, 4) // and Shstrndx
	for at, patch := range patches {
		if _, err := unix.PtracePokeData(tid, uintptr(base+at), patch); err != nil {
			return 0, fmt.Errorf("changing the vDSO: %w", err)
		}
	}
	return offsetAddress, nil
}

// symbolPatches returns the changes, by position in the image, that point the time functions at a stub at stubAt.
func symbolPatches(image []byte, stubAt uint64) (map[uint64][]byte, error) {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, err
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	patches, table := map[uint64][]byte{}, file.SectionByType(elf.SHT_DYNSYM).Offset
	for i, symbol := range symbols {
		name := strings.TrimPrefix(strings.TrimPrefix(symbol.Name, "__vdso_"), "__kernel_")
		if entry, replaced := stubEntries[name]; replaced {
			position := table + uint64(i+1)*elf.Sym64Size // the list leaves out symbol 0
			patches[position+uint64(unsafe.Offsetof(elf.Sym64{}.Value))] = binary.LittleEndian.AppendUint64(nil, stubAt+entry)
		}
	}
	return patches, nil
}

// readAuxiliaryVector walks the stack of a new process, which holds argc, argv, the environment and the vector.
func readAuxiliaryVector(m memory, stack uint64) (vdso, lastValueAddress uint64, err error) {
	const atSysinfoEhdr = 33
	next := func() uint64 {
		if err != nil {
			return 0
		}
		var word []int64
		word, err = m.read(stack, 1)
		stack += 8
		return uint64(word[0])
	}
	argc := next()
	stack += 8 * (argc + 1)
	for next() != 0 {
	}
	for key := next(); key != 0; key = next() {
		if value := next(); key == atSysinfoEhdr {
			vdso = value
		}
	}
	return vdso, stack, err
}
