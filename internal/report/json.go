package report

import (
	"bytes"
	"encoding/json"
	"io"
	"time"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/gate/hosts"
	"github.com/mcpconform/conform/internal/history"
)

// jsonFormat is the version of report.json, which schemas/report.schema.json describes.
const jsonFormat = 1

// jsonReport is all but the last key, "results".
type jsonReport struct {
	Format      int                  `json:"format"`
	Conform     string               `json:"conform"`
	Started     time.Time            `json:"started"`
	DurationMs  int64                `json:"durationMs"`
	Server      jsonServer           `json:"server"`
	Clock       history.Clock        `json:"clock"`
	Seed        uint64               `json:"seed"`
	Thorough    bool                 `json:"thorough"`
	Filter      history.Filter       `json:"filter"`
	Shard       history.Shard        `json:"shard,omitzero"`
	Partial     bool                 `json:"partial"`
	Gate        jsonGate             `json:"gate"`
	Counts      counts               `json:"counts"`
	Checks      counts               `json:"checks"`
	Exploration *history.Exploration `json:"exploration,omitempty"`
	Coverage    coverage             `json:"coverage"`
	Errors      []string             `json:"errors"`
	Notes       []string             `json:"notes"`
	Changes     []baseline.Change    `json:"changes"`
	Drift       []jsonDrift          `json:"drift"`
	Hosts       []hosts.Contact      `json:"hosts"`
	Causes      []jsonCause          `json:"causes"`
	Tools       []jsonTool           `json:"tools"`
}

type jsonServer struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
	Package   string `json:"package,omitempty"`
	Protocol  string `json:"protocol"`
	Transport string `json:"transport"`
	Capture   string `json:"capture"`
}

type jsonGate struct {
	Outcome  string        `json:"outcome"`
	ExitCode int           `json:"exitCode"`
	Verdict  string        `json:"verdict"`
	FailOn   check.Verdict `json:"failOn"`
	Baseline bool          `json:"baseline"`
}

type jsonTool struct {
	Name      string             `json:"name"`
	Called    bool               `json:"called"`
	Reached   bool               `json:"reached"`
	Succeeded bool               `json:"succeeded"`
	Gap       gap.Cause          `json:"gap,omitempty"`
	Accepted  bool               `json:"accepted,omitempty"`
	Reason    string             `json:"reason,omitempty"`
	Remedy    string             `json:"remedy,omitempty"`
	StandIn   string             `json:"standIn,omitempty"`
	Omitted   []history.Omission `json:"omitted,omitempty"`
}

type jsonDrift struct {
	Kind    baseline.Drift `json:"kind"`
	Check   string         `json:"check,omitempty"`
	Tool    string         `json:"tool"`
	Host    string         `json:"host,omitempty"`
	Message string         `json:"message"`
}

type jsonResult struct {
	gate.Result
	// Cause is the id of its cause, if it is a finding.
	Cause int `json:"cause,omitempty"`
}

// jsonCause is all that a reader needs to mend one cause. Its Result is the one whose trial is shown.
type jsonCause struct {
	ID int `json:"id"`
	gate.Result
	Tools    []string    `json:"tools"`
	Steps    string      `json:"steps,omitempty"`
	Timeline []jsonEvent `json:"timeline"`
	Fix      string      `json:"fix,omitempty"`
	Code     string      `json:"code,omitempty"`
	Rerun    string      `json:"rerun,omitempty"`
}

type jsonEvent struct {
	AtMs    int64     `json:"atMs"`
	Kind    eventKind `json:"kind"`
	Text    string    `json:"text"`
	Outcome string    `json:"outcome,omitempty"`
}

func (r *Report) jsonCauses() (causes []jsonCause, idOf map[*check.Result]int) {
	causes, idOf = []jsonCause{}, map[*check.Result]int{}
	for i, c := range r.causes() {
		first := c[0]
		one := jsonCause{
			ID: i + 1, Result: first, Tools: append([]string{}, toolsOf(c)...), Steps: r.stepsOf(first),
			Timeline: []jsonEvent{}, Fix: r.fixFor(first), Code: r.codeFor(first), Rerun: r.repeat(first),
		}
		for _, e := range shorten(r.timeline(first), pictureEvents) {
			one.Timeline = append(one.Timeline, jsonEvent{e.At.Milliseconds(), e.Kind, e.Text, e.Outcome})
		}
		for _, result := range c {
			idOf[result.Result] = one.ID
		}
		causes = append(causes, one)
	}
	return causes, idOf
}

func (r *Report) writeJSON(w io.Writer) error {
	run, server := r.Run, r.Run.Server
	causes, idOf := r.jsonCauses()
	document := jsonReport{
		Format: jsonFormat, Conform: run.Conform, Started: run.Started, DurationMs: run.Duration.Milliseconds(),
		Server: jsonServer{
			server.Name, server.Version, server.Package, server.Protocol, server.Transport, string(server.Capture),
		},
		Seed: run.Settings.Seed, Thorough: run.Settings.Thorough, Filter: run.Settings.Filter, Shard: run.Settings.Shard,
		Partial: run.Partial, Clock: r.clock(), Causes: causes,
		Gate:   jsonGate{r.outcome(), r.ExitCode(), r.Headline(), r.FailOn, r.Baseline != nil},
		Counts: count(r.Results), Checks: r.checkCounts(), Coverage: r.coverage(), Exploration: run.Exploration,
		// An empty list is [] and never null.
		Errors:  append([]string{}, r.Errors...),
		Notes:   append([]string{}, r.notes()...),
		Changes: append([]baseline.Change{}, r.Changes...),
		Hosts:   append([]hosts.Contact{}, r.Hosts...),
		Drift:   []jsonDrift{},
		Tools:   []jsonTool{},
	}
	for _, c := range r.Drift() {
		document.Drift = append(document.Drift, jsonDrift{c.Drift, c.Check, c.Tool, c.Host, c.Message})
	}
	for _, t := range run.Tools {
		g := r.GapOf(t.Name)
		document.Tools = append(document.Tools, jsonTool{
			t.Name, t.Called, t.Reached, gap.Succeeded(t), g.Cause, g.Accepted,
			t.Reason, t.Remedy, t.StandIn, t.Omitted,
		})
	}
	// The results are written one by one, since an encoder would hold all their text in memory twice.
	var text bytes.Buffer
	if err := encodeJSON(&text, document); err != nil {
		return err
	}
	text.Truncate(text.Len() - len("\n}\n"))
	text.WriteString(",\n  \"results\": [")
	encoder, separator := jsonEncoder(&text, "    "), ""
	for _, result := range r.Results {
		text.WriteString(separator + "\n    ")
		if err := encoder.Encode(jsonResult{result, idOf[result.Result]}); err != nil {
			return err
		}
		text.Truncate(text.Len() - len("\n"))
		if _, err := text.WriteTo(w); err != nil {
			return err
		}
		separator = ","
	}
	text.WriteString("\n  ]\n}\n")
	_, err := text.WriteTo(w)
	return err
}

func encodeJSON(w io.Writer, document any) error { return jsonEncoder(w, "").Encode(document) }

func jsonEncoder(w io.Writer, margin string) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, "  ")
	return encoder
}
