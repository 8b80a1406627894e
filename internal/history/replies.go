package history

// Replies are changes to what the healthy upstream says. The zero value changes nothing.
type Replies struct {
	// Job lists what successive polls of the tool's job report, and the last state repeats.
	// Without it, the job is done at the first poll.
	Job []JobState `json:"job,omitempty"`
	// URLLifetime is how long the next signed URL lasts. It is negative for one that has expired already.
	URLLifetime Duration `json:"url_lifetime,omitempty"`
	// TokenLifetime is how long new access tokens last.
	TokenLifetime Duration `json:"token_lifetime,omitempty"`
	// RefreshOnce refuses a refresh token that has been used before.
	RefreshOnce bool `json:"refresh_once,omitempty"`
	// RepeatCursor makes every page of a list point to the same next page.
	RepeatCursor bool `json:"repeat_cursor,omitempty"`
}

// IsZero reports whether nothing is changed.
func (r Replies) IsZero() bool {
	return len(r.Job) == 0 && r.URLLifetime == 0 && r.TokenLifetime == 0 && !r.RefreshOnce && !r.RepeatCursor
}

const (
	// EndlessPages is how many pages a server must fetch before it counts as looping. Servers that limit their paging
	// stop sooner.
	EndlessPages = 128
	// EndlessPolls is how often a server must poll a job that has ended before it counts as having missed the end.
	EndlessPolls = 2
)

// JobState is what one poll reports.
type JobState struct {
	Phase    JobPhase `json:"phase"`
	Progress int      `json:"progress,omitempty"`
}

// JobPhase is how far a job is.
type JobPhase string

// The phases of a job.
const (
	JobPending   JobPhase = "pending"
	JobDone      JobPhase = "done"
	JobFailed    JobPhase = "failed"
	JobCancelled JobPhase = "cancelled"
	JobExpired   JobPhase = "expired"
)

// JobPhases lists every JobPhase.
var JobPhases = []JobPhase{JobPending, JobDone, JobFailed, JobCancelled, JobExpired}

// EndsBadly reports whether a job in this phase is over without its result.
func (p JobPhase) EndsBadly() bool { return p != JobPending && p != JobDone }

// IsRareEnd reports whether the phase is a final state that only some APIs have. The config gives no body for those.
func (p JobPhase) IsRareEnd() bool { return p == JobCancelled || p == JobExpired }
