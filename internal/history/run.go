package history

import (
	"slices"
	"time"
)

// Format is the version of a saved Run.
const Format = 3

// Run is everything needed to judge a server again without it.
type Run struct {
	Format int `json:"format"`
	// Conform is the version of the harness.
	Conform  string        `json:"conform"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`
	Server   Server        `json:"server"`
	Settings Settings      `json:"settings"`
	Clock    Clock         `json:"clock,omitzero"`
	// Tools are the selected tools of this shard, sorted by name.
	Tools []Tool `json:"tools"`
	// Histories holds every attempt of every trial, in the order of the plan. Healthy runs are in Tools.
	Histories []History `json:"histories,omitempty"`
	// Partial says that the run was interrupted.
	Partial bool `json:"partial,omitempty"`
	// Errors are reasons why the server could not be tested. Any of them means exit 2.
	Errors []string `json:"errors,omitempty"`
	// Notes are things that the user should know and that change no verdict.
	Notes []string `json:"notes,omitempty"`
	// Exploration is set in a run of `conform explore`.
	Exploration *Exploration `json:"exploration,omitempty"`
}

// Tool returns the tool with a name. If the run has none, it returns one of which nothing else is known.
func (r *Run) Tool(name string) *Tool {
	if i := slices.IndexFunc(r.Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return &r.Tools[i]
	}
	return &Tool{Name: name}
}

// ByTrial returns the attempts of each trial, in order.
func (r *Run) ByTrial() map[string][]*History {
	attempts := map[string][]*History{}
	for i := range r.Histories {
		h := &r.Histories[i]
		attempts[h.Trial] = append(attempts[h.Trial], h)
	}
	return attempts
}

// Standing returns the attempt that stands for each trial, in the order of the Histories.
func (r *Run) Standing() (standing []*History) {
	attempts := r.ByTrial()
	for i := range r.Histories {
		if h := &r.Histories[i]; !h.Probe && h == Standing(attempts[h.Trial]) {
			standing = append(standing, h)
		}
	}
	return standing
}

// Standing returns the attempt that best shows what a trial does: the last that the machine did not hold up, and of
// those one on a fresh instance. The others still count for what was seen in them.
func Standing(attempts []*History) *History {
	worth := func(h *History) int {
		return slices.Index([]bool{h.EndedBy != EndedUnrun, !h.Stalled(), h.Fresh, false}, false)
	}
	standing := attempts[0]
	for _, h := range attempts {
		if worth(h) >= worth(standing) {
			standing = h
		}
	}
	return standing
}

// Exploration says what a search through sequences of faults covered and found.
type Exploration struct {
	// Coverage is one sentence, such as "Tried all 212 sequences of up to 2 faults."
	Coverage string `json:"coverage"`
	// Scenarios is a scenario file that replays the failures, each shrunk, or empty if there were none.
	Scenarios string `json:"scenarios,omitempty"`
}

// Server identifies what was tested, and how.
type Server struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Protocol string `json:"protocol"`
	// Transport is "stdio" or "http".
	Transport string  `json:"transport"`
	Capture   Capture `json:"capture"`
	// Program is the file name of the program that starts it, such as "npx".
	Program string `json:"program,omitempty"`
	// Package is where that program comes from, as NAME@VERSION, if that is known. Version is only what the server says.
	Package string `json:"package,omitempty"`
	// Libraries are what its files show: "go" for a Go program, and the known libraries that retry.
	Libraries []string `json:"libraries,omitempty"`
	// Listed names every tool that the server lists, selected or not.
	Listed []string `json:"listed"`
	// Credentials names the credentials that it was given or sent upstream.
	Credentials []string `json:"credentials,omitempty"`
	// PlainWords names those whose value is a word that any text might hold.
	PlainWords []string `json:"plainWords,omitempty"`
	// Users is the number of callers that the config describes.
	Users int `json:"users,omitempty"`
	// QuietStart says that it was seen to open no connection before its first call.
	QuietStart bool `json:"quietStart,omitempty"`
}

// StartedByUs reports whether conform starts the server, so that it can have a fresh instance.
func (s Server) StartedByUs() bool { return s.Program != "" || s.Capture == InContainer }

// Settings are the choices that shaped the run.
type Settings struct {
	Seed        uint64        `json:"seed"`
	CallTimeout time.Duration `json:"callTimeout"`
	Thorough    bool          `json:"thorough,omitempty"`
	// Quick leaves out the scenarios that wait, and those that are variants of others.
	Quick      bool       `json:"quick,omitempty"`
	Filter     Filter     `json:"filter"`
	Shard      Shard      `json:"shard,omitzero"`
	Thresholds Thresholds `json:"thresholds"`
	// Limiting is set if the config says how the API signals a rate limit.
	Limiting *Limiting `json:"limiting,omitempty"`
	// Checks are the ids of all checks in the version that made the run. Newer checks do not judge it, since it may
	// lack their scenarios.
	Checks []string `json:"checks,omitempty"`
	// Levels overrides the level of checks by id: "fail", "warn" or "off".
	Levels map[string]string `json:"levels,omitempty"`
	// Rerun is the command that repeats the run, without filters and with credentials as <secret:NAME>.
	// Filters go after its first two words.
	Rerun []string `json:"rerun,omitempty"`
}

// Shard is part Index, from 1, of Count. The zero value is the whole run.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Thresholds are the numbers that checks compare with.
type Thresholds struct {
	// MaxAttempts identical faulted requests are allowed within AttemptWindow.
	MaxAttempts   int           `json:"maxAttempts"`
	AttemptWindow time.Duration `json:"attemptWindow"`
	// Tolerance is how early a retry may be.
	Tolerance time.Duration `json:"tolerance"`
	// MinGap is the shortest pause between retries or polls that does not count as a hot loop.
	MinGap time.Duration `json:"minGap"`
	// ProgressAfter is the length of a call that should report progress.
	ProgressAfter time.Duration `json:"progressAfter"`
	MaxErrorBytes int           `json:"maxErrorBytes"`
}

// DefaultThresholds returns the values that apply unless the config sets others.
func DefaultThresholds() Thresholds {
	return Thresholds{
		MaxAttempts:   10,
		AttemptWindow: 10 * time.Second,
		Tolerance:     50 * time.Millisecond,
		MinGap:        50 * time.Millisecond,
		ProgressAfter: 20 * time.Second,
		MaxErrorBytes: 8 << 10,
	}
}
