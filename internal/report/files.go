package report

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// The files of a report's directory.
const (
	runFile       = "histories.jsonl"
	jsonFile      = "report.json"
	junitFile     = "junit.xml"
	markdownFile  = "summary.md"
	scenariosFile = "scenarios.yaml"
	// HTMLFile is the one for a person to open.
	HTMLFile = "report.html"
)

// Prepare makes a directory, and proves that files can be made in it.
func Prepare(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	probe, err := renameio.TempFile(dir, filepath.Join(dir, jsonFile))
	if err != nil {
		return err
	}
	return probe.Cleanup()
}

// Write puts the saved run and every report in a directory. No file is replaced until all have been written.
func (r *Report) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := r.saveScenarios(dir); err != nil {
		return err
	}
	return writeAll(dir, []output{
		{runFile, func(w io.Writer) error { return writeRun(w, r.Run) }},
		{HTMLFile, r.writeHTML},
		{junitFile, r.writeJUnit},
		{markdownFile, r.writeMarkdown},
		{jsonFile, r.writeJSON},
	})
}

type output struct {
	name  string
	write func(io.Writer) error
}

func writeAll(dir string, outputs []output) error {
	var written []*renameio.PendingFile
	for _, file := range outputs {
		pending, err := renameio.NewPendingFile(filepath.Join(dir, file.name), renameio.WithTempDir(dir), renameio.WithPermissions(0o644))
		if err != nil {
			return err
		}
		defer func() { _ = pending.Cleanup() }()
		buffered := bufio.NewWriter(pending)
		if err = file.write(buffered); err == nil {
			err = buffered.Flush()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
		written = append(written, pending)
	}
	for _, pending := range written {
		if err := pending.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	for _, file := range outputs {
		if previous := filepath.Join(dir, file.name+previousSuffix); hasSignature(previous, file.name) {
			_ = os.Remove(previous) // under that name it misleads nobody
		}
	}
	return nil
}
