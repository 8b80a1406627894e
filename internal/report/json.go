package report

import (
	"encoding/json"
	"io"
	"time"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

// jsonFormat is the version of report.json, which schemas/report.schema.json describes.
const jsonFormat = 1

type jsonReport struct {
	Format      int                  `json:"format"`
	Conform     string               `json:"conform"`
	Started     time.Time            `json:"started"`
	DurationMs  int64                `json:"durationMs"`
	Server      jsonServer           `json:"server"`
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
	Drift       []baseline.Drift     `json:"drift"`
	Tools       []jsonTool           `json:"tools"`
	Results     []Result             `json:"results"`
}

type jsonServer struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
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
	Name      string    `json:"name"`
	Called    bool      `json:"called"`
	Reached   bool      `json:"reached"`
	Succeeded bool      `json:"succeeded"`
	Gap       gap.Cause `json:"gap,omitempty"`
	Accepted  bool      `json:"accepted,omitempty"`
	Reason    string    `json:"reason,omitempty"`
	Remedy    string    `json:"remedy,omitempty"`
	StandIn   string    `json:"standIn,omitempty"`
}

func (r *Report) writeJSON(w io.Writer) error {
	run, server := r.Run, r.Run.Server
	document := jsonReport{
		Format: jsonFormat, Conform: run.Conform, Started: run.Started, DurationMs: run.Duration.Milliseconds(),
		Server: jsonServer{server.Name, server.Version, server.Protocol, server.Transport, string(server.Capture)},
		Seed:   run.Settings.Seed, Thorough: run.Settings.Thorough, Filter: run.Settings.Filter, Shard: run.Settings.Shard,
		Partial: run.Partial,
		Gate:    jsonGate{r.outcome(), r.ExitCode(), r.Headline(), r.gate.FailOn, r.gate.Baseline != nil},
		Counts:  count(r.Results), Checks: r.checkCounts(), Coverage: r.coverage(), Exploration: run.Exploration,
		// An empty list is [] and never null.
		Errors:  append([]string{}, r.Errors...),
		Notes:   append([]string{}, r.notes()...),
		Drift:   append([]baseline.Drift{}, r.Drift...),
		Tools:   []jsonTool{},
		Results: r.Results,
	}
	for _, t := range run.Tools {
		g := r.gapOf[t.Name]
		document.Tools = append(document.Tools, jsonTool{t.Name, t.Called, t.Reached, gap.Succeeded(t), g.Cause, g.Accepted, t.Reason, t.Remedy, t.StandIn})
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
