package box

import (
	"github.com/mcpconform/conform/internal/box/clock"
)

// StartOnClock is [Box.Start] for a process whose clock can jump. Where it cannot, the process starts all the same,
// and its RealTime says why.
func (b *Box) StartOnClock(command, env []string, neighbours clock.Neighbours) (*Process, error) {
	return b.start(request{Op: opStart, Command: command, Env: env, Neighbours: &neighbours})
}

// Settle is [clock.Tracer.Settle] for the process that was started on a clock.
func (b *Box) Settle() clock.Outcome {
	answer, _, _ := b.ask(request{Op: opSettle}) // a box that is gone is not at rest, and Shortage reports it
	return answer.Clock
}

// Jump is [clock.Tracer.Jump] for that process.
func (b *Box) Jump(step clock.Step) clock.Outcome {
	answer, _, _ := b.ask(request{Op: opJump, Step: step}) // as in Settle
	return answer.Clock
}
