package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpconform/conform/internal/history"
)

// savedHeader is the first line of a saved run. Each further line is one History.
type savedHeader struct {
	history.Run
	// Trials is the number of lines that follow, by which a file that was cut is known.
	Trials int `json:"trials"`
}

func writeRun(w io.Writer, run *history.Run) error {
	header := savedHeader{Run: *run, Trials: len(run.Histories)}
	header.Format, header.Histories = history.Format, nil
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(header); err != nil {
		return err
	}
	for i := range run.Histories {
		if err := encoder.Encode(&run.Histories[i]); err != nil {
			return err
		}
	}
	return nil
}

// Load reads the run that was saved in a directory.
func Load(dir string) (*history.Run, error) {
	path := filepath.Join(dir, runFile)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no saved run (%s): name a directory that --out wrote", dir, runFile)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	run, err := readRun(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}

func readRun(r io.Reader) (*history.Run, error) {
	decoder := json.NewDecoder(r)
	var header savedHeader
	// Decoding goes on past a field of another type, so a later format still shows its version.
	err := decoder.Decode(&header)
	if header.Format != history.Format && (err == nil || header.Format != 0) {
		return nil, fmt.Errorf("it has format %d, and this version of conform reads format %d", header.Format, history.Format)
	} else if err != nil {
		return nil, fmt.Errorf("not a saved run: %w", err)
	}
	run := &header.Run
	for {
		var h history.History
		if err := decoder.Decode(&h); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("line %d is damaged: %w", len(run.Histories)+2, err)
		}
		run.Histories = append(run.Histories, h)
	}
	if len(run.Histories) != header.Trials {
		return nil, fmt.Errorf("it holds %d trials and should hold %d", len(run.Histories), header.Trials)
	}
	return run, nil
}
