package reply

import "time"

// Options shape the healthy replies of one trial.
type Options struct {
	// BaseURL is where URLs in replies must point for the server to reach the mock; empty if any host does.
	BaseURL string
	// Job lists what successive polls of the tool's job report, and the last state repeats.
	// If it is empty, the job is done at the first poll.
	Job []JobState
	// FirstURLLifetime, if not zero, is how long the first signed URL of the trial lasts.
	// It is negative for one that has expired already.
	FirstURLLifetime time.Duration
}

// JobPhase is how far a job is.
type JobPhase string

// The phases of a job.
const (
	Pending JobPhase = "pending"
	Done    JobPhase = "done"
	Failed  JobPhase = "failed"
)

// JobState is what one poll reports.
type JobState struct {
	Phase    JobPhase
	Progress int
}
