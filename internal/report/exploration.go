package report

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// scenarios is the scenario file that replays what an exploration found, or empty.
func (r *Report) scenarios() string {
	if r.Run.Exploration == nil {
		return ""
	}
	return r.Run.Exploration.Scenarios
}

func (r *Report) writeScenarios(w io.Writer) error {
	_, err := io.WriteString(w, r.scenarios())
	return err
}

// replay is the command that runs one of those scenarios again, or all of them for an empty id.
func (r *Report) replay(id string) string {
	command := r.Run.Settings.Rerun
	if len(command) < 2 {
		return ""
	}
	flags := []string{"run", "--scenario-file", filepath.Join(r.dir, scenariosFile)}
	if id != "" {
		flags = append(flags, "--scenario", id)
	}
	words := slices.Concat(command[:1], flags, command[2:])
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

// repeat is the command that repeats the trial behind a result. `conform run` knows an explored scenario only from its file.
func (r *Report) repeat(result Result) string {
	if h := r.historyOf(result); r.scenarios() != "" && h != nil && h.Scenario != history.HealthyID {
		return r.replay(result.Scenario)
	}
	return r.rerun(result)
}

// printScenarios starts each line of the file at the margin, so that it can be copied.
func (r *Report) printScenarios(p *page) {
	if r.scenarios() == "" {
		return
	}
	if r.dir == "" {
		p.line("# Save this as " + scenariosFile + " to replay the failures.")
	} else {
		p.line("# Saved as " + Printable(filepath.Join(r.dir, scenariosFile)))
	}
	for _, line := range lines(r.scenarios()) {
		p.line(line)
	}
	p.space()
}
