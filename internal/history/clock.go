package history

import "time"

// ClockName says how the server's time passed.
type ClockName string

const (
	// VirtualClock jumps ahead while the server only waits.
	VirtualClock ClockName = "virtual"
	// RealClock is the machine's. Runs that name no clock had this one.
	RealClock ClockName = "real"
)

// Clock is the clock of a run.
type Clock struct {
	Name ClockName `json:"name"`
	// Reason says why the virtual clock could not be used. It is empty if the user asked for the real one.
	Reason string `json:"reason,omitempty"`
}

// On the virtual clock, a call is followed for up to LongestCall, and the server is watched for Aftermath after the last step.
const (
	LongestCall = 15 * time.Minute
	Aftermath   = 10 * time.Minute
)

// Rest is how long a used instance is left alone so that its caches expire, which costs far less than a start.
const Rest = 25 * time.Hour

// TimedOut reports whether a call had no result within the call timeout. It may have got one later.
func (h *History) TimedOut(c Call) bool {
	return c.Overdue || c.Result == nil && h.EndedBy == EndedByTimeout
}

// FollowedToTheEnd reports whether a call without a result was watched for as long as any call is.
func (h *History) FollowedToTheEnd(c Call) bool { return h.Ended-c.Sent >= LongestCall }
