package suite

import "github.com/mcpconform/conform/internal/history"

// These types are the keys of a scenario in YAML, which docs/scenarios.md explains. What is a word there is the same
// string here, as in Break: "reset", Await: "fault" and Result: "error".
type (
	// Scenario is an ID, and the Steps that run in order on one instance of the server.
	Scenario = history.Scenario
	// Step sets one of Inject, Network, Heal, Call, Await, Cancel, Sleep, List, Start and Stop.
	// A Call may have Arguments, Background, Times, ProgressToken, User, File and Expect.
	Step = history.Step
	// Injection gives the requests on a Route their Faults in order, and the last one Forever if that is set.
	Injection = history.Injection
	// Fault is what one request meets: a Status with Headers, Body and RetryAfter, a Delay, or a Break,
	// perhaps AfterCommit.
	Fault = history.Fault
	// Replies changes what the healthy replies of an Injection say.
	Replies = history.Replies
	// JobState is the Phase and the Progress that one poll reports.
	JobState = history.JobState
	// Network refuses connections or slows them.
	Network = history.Network
	// Expectation is the Result, Text, Commits and Requests that one call must have.
	Expectation = history.Expectation
	// Range holds the numbers from Min to Max. Without Max it has no upper end.
	Range = history.Range
	// Duration converts from a time.Duration.
	Duration = history.Duration
)

// Exactly returns the range that holds only n.
func Exactly(n int) *Range { return history.Exactly(n) }
