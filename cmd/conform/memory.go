package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// reporting is set once the heap is at its largest, and no server needs the processor.
var reporting atomic.Bool

// paceCollector has garbage collected after 32 MB and a share of the heap. Go's default, each time that the heap has
// doubled, is too often in a small run and doubles the memory of a large one. It runs again after each collection.
func paceCollector() {
	const room, smallestHeap = 32 << 20, 4 << 20
	percent := uint64(25)
	if reporting.Load() {
		percent = 5
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(percent + 100*room/max(live[0].Value.Uint64(), smallestHeap)))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
