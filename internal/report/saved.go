package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
)

// maxRunBytes leaves 4 MiB for each of 500 tools. An attempt of the reference server takes about 3 KiB.
const maxRunBytes = 2 << 30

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
	file, err := config.Open(path, maxRunBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noSavedRun(dir)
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
	var first json.RawMessage
	var version struct{ Format int }
	if err := cmp.Or(decoder.Decode(&first), json.Unmarshal(first, &version)); err != nil {
		return nil, fmt.Errorf("not a saved run: %w", err)
	}
	switch version.Format {
	case 1:
		return readFormat(first, decoder, header1.migrate, history1.migrate)
	case 2, history.Format: // format 3 only adds fields
		return readFormat(first, decoder, func(h savedHeader) savedHeader { return h }, func(h history.History, _ *history.Run) history.History { return h })
	}
	return nil, fmt.Errorf("it has format %d, and this version of conform reads formats 1 to %d", version.Format, history.Format)
}

// readFormat reads the lines of one format, and brings each up to date.
func readFormat[Header, Line any](
	first json.RawMessage, rest *json.Decoder, migrateHeader func(Header) savedHeader, migrateLine func(Line, *history.Run) history.History,
) (*history.Run, error) {
	var stored Header
	if err := json.Unmarshal(first, &stored); err != nil {
		return nil, fmt.Errorf("not a saved run: %w", err)
	}
	header := migrateHeader(stored)
	run := &header.Run
	if run.Format < 3 {
		noteRouteLimits(run)
	}
	run.Format = history.Format
	for {
		var line Line
		if err := rest.Decode(&line); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("line %d is damaged: %w", len(run.Histories)+2, err)
		}
		run.Histories = append(run.Histories, migrateLine(line, run))
	}
	if len(run.Histories) != header.Trials {
		return nil, fmt.Errorf("it holds %d trials and should hold %d", len(run.Histories), header.Trials)
	}
	return run, nil
}

// noteRouteLimits says of a run in format 1 or 2 which tools had more routes than it judged.
func noteRouteLimits(run *history.Run) {
	for i, tool := range run.Tools {
		unjudged := func(e history.Exchange) bool {
			_, judged := tool.Route(e.Route)
			return !judged && !slices.Contains(tool.Background, e.Route)
		}
		if tool.Healthy != nil && slices.ContainsFunc(tool.Healthy.Exchanges, unjudged) {
			run.Tools[i].Limit = fmt.Sprintf("only %d of its routes were tested", len(tool.Routes))
		}
	}
}
