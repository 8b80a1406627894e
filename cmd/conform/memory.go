package main

import "runtime/debug"

// paceCollector collects garbage after 32 MB and a quarter of the heap. Go's default, each time that the heap has doubled,
// is too often in a small run and doubles the memory of a large one. The padding is never touched, so it takes none.
func paceCollector() (padding []byte) {
	debug.SetGCPercent(25)
	return make([]byte, 128<<20)
}

// spareMemory collects more often until restore is called. It is for the reports, when the heap is at its largest and
// no server needs the processor.
func spareMemory() (restore func()) {
	before := debug.SetGCPercent(10)
	return func() { debug.SetGCPercent(before) }
}
