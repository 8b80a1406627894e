package engine

import "github.com/mcpconform/conform/internal/history"

func (r *runner) chooseClock() {
	switch {
	case r.RealClock:
		r.target.UseRealTime("")
	case r.target.Launch == nil:
		r.target.UseRealTime("it is already running")
	}
}

// nameClock says which clock the run ended on, and why, if that is not the one that was asked for.
func (r *runner) nameClock() {
	r.run.Clock = r.target.Clock()
	if r.run.Clock.Reason != "" && r.target.Capture != history.Uncaptured {
		r.note("The run used real time, since conform cannot move this server's clock: %s. "+
			"Calls were watched only until --call-timeout, and only briefly after their result.", r.run.Clock.Reason)
	}
}
