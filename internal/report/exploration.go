package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/history"
)

// scenarios is the scenario file that replays what an exploration found, or empty.
func (r *Report) scenarios() string {
	if r.Run.Exploration == nil {
		return ""
	}
	return r.Run.Exploration.Scenarios
}

// saveScenarios never replaces a file, since one of that name may hold the user's own scenarios. It takes the first of
// scenarios.yaml, scenarios-2.yaml and so on that is free, or that holds the same text already.
func (r *Report) saveScenarios(dir string) error {
	text := r.scenarios()
	if text == "" {
		return nil
	}
	path := filepath.Join(dir, scenariosFile)
	for n := 2; ; n++ {
		err := createFile(path, text)
		if err == nil || errors.Is(err, fs.ErrExist) && opening(path, len(text)+1) == text {
			r.scenariosPath = path
			return nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		path = filepath.Join(dir, fmt.Sprintf("scenarios-%d.yaml", n))
	}
}

func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// replay is the command that runs one of those scenarios again, or all of them for an empty id.
func (r *Report) replay(id string) string {
	command := r.Run.Settings.Rerun
	if len(command) < 2 {
		return ""
	}
	flags := []string{"run", "--scenario-file", cmp.Or(r.scenariosPath, scenariosFile)}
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
func (r *Report) repeat(result gate.Result) string {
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
	if r.scenariosPath == "" {
		p.line("# Save this as " + scenariosFile + " to replay the failures.")
	} else {
		p.line("# Saved as " + Printable(r.scenariosPath))
	}
	for _, line := range lines(r.scenarios()) {
		p.line(line)
	}
	p.space()
}
