package history

// Kind is a class of scenarios. Checks name the kinds they read, and only those are run.
type Kind string

// The kinds of scenarios.
const (
	Healthy        Kind = "healthy"
	AfterCommit    Kind = "after-commit"
	TwoCalls       Kind = "two-calls"
	Transient      Kind = "transient"
	Unavailable    Kind = "unavailable"
	Throttled      Kind = "throttled"
	BackoffSample  Kind = "backoff-sample"
	Permanent      Kind = "permanent"
	RetryAfter     Kind = "retry-after"
	LongWait       Kind = "long-wait"
	MalformedWait  Kind = "malformed-wait"
	Outage         Kind = "outage"
	Unreachable    Kind = "unreachable"
	InBody         Kind = "in-body"
	LaterStep      Kind = "later-step"
	BigError       Kind = "big-error"
	SlowReply      Kind = "slow-reply"
	JobProgress    Kind = "job-progress"
	JobPolling     Kind = "job-polling"
	JobFailure     Kind = "job-failed"
	Stalled        Kind = "stalled"
	SlowNetwork    Kind = "slow-network"
	Held           Kind = "held"
	Cancel         Kind = "cancel"
	Unauthorized   Kind = "unauthorized"
	SignedURL      Kind = "signed-url"
	Healed         Kind = "healed"
	SameCallTwice  Kind = "same-call-twice"
	AcrossTTL      Kind = "across-ttl"
	TwoUsers       Kind = "two-users"
	AmbiguousPath  Kind = "ambiguous-path"
	HomePath       Kind = "home-path"
	ShellArguments Kind = "shell-arguments"
)
