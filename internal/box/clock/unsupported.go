//go:build !linux || !(amd64 || arm64)

package clock

import "errors"

var errUnsupported = errors.New("it needs Linux on amd64 or arm64")

// Tracer cannot be had on this system.
type Tracer struct{}

// Start fails on this system.
func Start(Starter, Parent) (*Tracer, int, error) {
	return nil, 0, errUnsupported
}

// Settle is never reached on this system.
func (*Tracer) Settle(Neighbours) Outcome { return Outcome{} }

// Jump is never reached on this system.
func (*Tracer) Jump(Neighbours, Step) Outcome { return Outcome{} }
