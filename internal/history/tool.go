package history

import (
	"encoding/json"
	"slices"
	"time"
)

// Tool is what discovery and the config say of one tool.
type Tool struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind,omitempty"`
	// Arguments are those of the healthy run. ${scratch} in them stands for the instance's scratch directory.
	Arguments json.RawMessage `json:"arguments,omitempty"`

	// OtherArguments differ from those wherever they can.
	OtherArguments json.RawMessage `json:"otherArguments,omitempty"`
	// ReadOnly and Idempotent say that the tool is annotated so.
	ReadOnly   bool `json:"readOnly,omitempty"`
	Idempotent bool `json:"idempotent,omitempty"`
	// Operations name the variants of its arguments that make other requests.
	Operations []string `json:"operations,omitempty"`
	// Called is false for a tool that was left alone, such as a write outside the sandbox.
	Called bool `json:"called"`
	// Skipped says that the config leaves it out.
	Skipped bool `json:"skipped,omitempty"`
	// Unrun says why conform or the machine could not make its healthy call.
	Unrun string `json:"unrun,omitempty"`
	// Reached says that the healthy run sent a request to the upstream. Succeeded says that its result was a success.
	Reached   bool `json:"reached"`
	Succeeded bool `json:"succeeded"`
	// Hollow says that the tool gives the same result when every connection is reset, so its success proves nothing.
	Hollow bool `json:"hollow,omitempty"`
	// Endless says that the healthy run gave no result.
	Endless bool `json:"endless,omitempty"`
	// Reason says why the tool was not called, did not reach the upstream or did not succeed. Remedy is the flag or the
	// lines of conform.yaml that would fix that.
	Reason string `json:"reason,omitempty"`
	Remedy string `json:"remedy,omitempty"`

	Healthy *History `json:"healthy,omitempty"`
	// Routes are those of the healthy run, in order of first use.
	Routes []RouteUse `json:"routes,omitempty"`
	// Background routes ask for a token, or are used whether or not the tool is called. They are not judged.
	Background []Route `json:"background,omitempty"`
	// Cached says that a second, identical call went differently from the first, usually because of a cache.
	Cached bool `json:"cached,omitempty"`
	// Omitted holds the cells of its plan that have no trial.
	Omitted []Omission `json:"omitted,omitempty"`
	// Limit names a limit of conform's that left part of the tool untested.
	Limit string `json:"limit,omitempty"`
	// StandIn is set only in runs of formats 1 and 2, where a similar tool ran the slow scenarios in place of this one.
	StandIn string `json:"standIn,omitempty"`
	// ServerStandIn names the tool that ran the scenarios about the server as a whole, if this one did not.
	ServerStandIn string `json:"serverStandIn,omitempty"`
	// Writer is set for a tool that reads what another one writes.
	Writer *Writer `json:"writer,omitempty"`

	Job       *Job          `json:"job,omitempty"`
	SignedURL *Download     `json:"signedUrl,omitempty"`
	Paging    *Paging       `json:"paging,omitempty"`
	Fallback  bool          `json:"fallback,omitempty"`
	CacheTTL  time.Duration `json:"cacheTtl,omitempty"`
	// PerUser says whether the tool's data belongs to its caller; nil if the config is silent.
	PerUser *bool `json:"perUser,omitempty"`
	// PathArgument names the argument that holds a local file. A nested one has a dotted path, such as files.0.path.
	PathArgument string `json:"pathArgument,omitempty"`
	// TextArguments name the arguments that take a string of the caller's choosing.
	TextArguments []string `json:"textArguments,omitempty"`
	// RunsCommands says that running commands is the tool's job, and RunsCommandsSource how that is known.
	RunsCommands       bool   `json:"runsCommands,omitempty"`
	RunsCommandsSource Source `json:"runsCommandsSource,omitempty"`
}

// Kind tells tools from the other things that a client can ask a server for, which are tested as read-only tools.
type Kind string

// The kinds.
const (
	KindTool     Kind = ""
	KindResource Kind = "resource"
	KindTemplate Kind = "template"
	KindPrompt   Kind = "prompt"
)

// Safety says what repeating a request does.
type Safety string

// The degrees of safety.
const (
	// Reads has no effect.
	Reads Safety = "reads"
	// Idempotent has an effect that repeating does not change.
	Idempotent Safety = "idempotent"
	// Doubtful may be a write, but the evidence is not clear. Repeating it is only a warning.
	Doubtful Safety = "doubtful"
	Mutates  Safety = "mutates"
)

// Source is where a fact comes from.
type Source string

// The sources, from the strongest to the weakest.
const (
	FromConfig      Source = "config"
	FromProtocol    Source = "protocol"
	FromMeasurement Source = "measurement"
	FromAnnotation  Source = "annotation"
	FromName        Source = "name"
)

// IsGuess reports whether a fact from this source may only lower a verdict, and never remove a trial.
func (s Source) IsGuess() bool { return s == FromAnnotation || s == FromName }

// RouteUse is how a tool uses one route.
type RouteUse struct {
	ID           Route  `json:"id"`
	Safety       Safety `json:"safety"`
	SafetySource Source `json:"safetySource,omitempty"`
	// Disputed says that an annotation calls the request harmless, while its names say that it creates something.
	Disputed bool `json:"disputed,omitempty"`
	// Count and Commits are those of the healthy run.
	Count   int `json:"count"`
	Commits int `json:"commits"`
	// The next five are measured. Optional says that the call goes the same way when the route fails, and Unawaited
	// that it does not wait for the reply. Auxiliary says that the request is therefore no step towards the result.
	Optional  bool `json:"optional,omitempty"`
	Unawaited bool `json:"unawaited,omitempty"`
	Auxiliary bool `json:"auxiliary,omitempty"`
	// Once says that an instance sends it on its first call alone, and Unsteady that another instance did not send it.
	Once     bool `json:"once,omitempty"`
	Unsteady bool `json:"unsteady,omitempty"`
	// Expires says that an instance which sends it once needs it again after a [Rest], as a fresh one does.
	Expires bool `json:"expires,omitempty"`
	// Telemetry says that a request which the call can do without is named like telemetry. It then only gets warnings.
	Telemetry bool `json:"telemetry,omitempty"`
	// MakesID says that it is a PUT to an id that the server generated. A retry with a new id would create a duplicate.
	MakesID bool `json:"makesId,omitempty"`
	// Backoff is the server's own wait before a retry, or zero if none was seen.
	Backoff time.Duration `json:"backoff,omitempty"`
	// RetriedStatus is a status after which it retried, or zero if it did so only after a reset.
	RetriedStatus int `json:"retriedStatus,omitempty"`
}

// MayMutate reports whether a repeat could do harm.
func (r RouteUse) MayMutate() bool { return r.Safety == Mutates || r.Safety == Doubtful || r.MakesID }

// Writer names a tool that writes to the resource of another tool's route.
type Writer struct {
	Tool string `json:"tool"`
	Read Route  `json:"read"`
	// Part says that it writes one level beneath the resource, as to a member of a list.
	Part bool `json:"part,omitempty"`
}

// Job describes a tool that submits work and polls for its end.
type Job struct {
	Poll Route `json:"poll"`
	// Declared is false if discovery guessed it.
	Declared bool `json:"declared,omitempty"`
}

// Download describes a tool that gets a signed URL on one route and uses it on another.
type Download struct {
	Issuer Route `json:"issuer"`
	Fetch  Route `json:"fetch"`
	// Upload says that the tool sends data to the URL.
	Upload bool `json:"upload,omitempty"`
}

// Paging describes a tool whose healthy run was offered a second page of a list.
type Paging struct {
	Route Route `json:"route"`
	// Field is the dotted path of the cursor, or "Link" for that header. It is empty if the tool goes by a flag such as has_more.
	Field string `json:"field,omitempty"`
	// Declared is false if discovery guessed the field.
	Declared bool `json:"declared,omitempty"`
	// Followed says that the tool asked for the second page.
	Followed bool `json:"followed,omitempty"`
	// If it did not, Said means that its result differs from that for a one-page list, so the caller can tell that
	// there is more. Unsaid means that the result is the same. Neither is set if that is not known.
	Said   bool `json:"said,omitempty"`
	Unsaid bool `json:"unsaid,omitempty"`
}

// Route returns one of the Routes by its id.
func (t *Tool) Route(id Route) (RouteUse, bool) {
	for _, route := range t.Routes {
		if route.ID == id {
			return route, true
		}
	}
	return RouteUse{}, false
}

// MayMutate reports whether a repeat on any of the tool's routes could do harm.
func (t *Tool) MayMutate() bool { return len(filter(t.Routes, RouteUse.MayMutate)) > 0 }

// OnlyReads reports whether the tool has routes, and none with an effect. A side request that only may have one does not count.
func (t *Tool) OnlyReads() bool {
	return t.Awaits() && !slices.ContainsFunc(t.Routes, func(r RouteUse) bool { return r.Safety == Mutates || r.Safety != Reads && !r.Auxiliary })
}

// Mutates reports whether one of the tool's routes is certainly a write that is unsafe to repeat.
func (t *Tool) Mutates() bool {
	return len(filter(t.Routes, func(r RouteUse) bool { return r.Safety == Mutates })) > 0
}

// SendsKey reports whether the healthy run sent an idempotency key on a route that may mutate.
func (t *Tool) SendsKey() bool { return t.Healthy != nil && len(t.Keyed(t.Healthy)) > 0 }

// Keyed returns the exchanges of a trial that carried an idempotency key on a route that may mutate.
func (t *Tool) Keyed(h *History) []Exchange {
	return h.Where(func(e Exchange) bool {
		route, _ := t.Route(e.Route)
		return e.Key != "" && route.MayMutate()
	})
}

// Testable reports whether the healthy run is one that trials can build on.
func (t *Tool) Testable() bool {
	if t.Healthy == nil || t.Healthy.EndedBy == EndedByLimit || t.Healthy.Exit != "" && !t.Reached {
		return false
	}
	result := t.Healthy.Result()
	return t.Reached && result == nil || result != nil && result.Unfinished == ""
}

// Awaits reports whether the tool has a request that its result depends on.
func (t *Tool) Awaits() bool {
	return slices.ContainsFunc(t.Routes, func(r RouteUse) bool { return !r.Auxiliary })
}

// NamesCaller reports whether a request of the healthy run held the name of the tool's caller.
func (t *Tool) NamesCaller() bool {
	return t.Succeeded && t.Healthy != nil && slices.ContainsFunc(t.Healthy.Exchanges, func(e Exchange) bool {
		_, own := t.Route(e.Route)
		return own && len(e.Callers) > 0
	})
}

// Retries reports whether the server was seen to retry one of the tool's routes.
func (t *Tool) Retries() bool {
	return slices.ContainsFunc(t.Routes, func(r RouteUse) bool { return r.Backoff > 0 })
}
