// Package baseline keeps the findings that a project has accepted for now, and says when they are out of date.
package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/mcpconform/conform/internal/check"
)

// Format is the version of a baseline file.
const Format = 1

// File is a baseline. The zero value accepts nothing.
type File struct {
	Format   int     `json:"format"`
	Findings []Entry `json:"findings"`
	// Reached names the tools that came as far as the upstream, since a tool that stops doing so has no findings.
	Reached []string `json:"reached"`
}

// Entry accepts the findings of one check on one tool, up to the severity of Verdict.
type Entry struct {
	Check   string        `json:"check"`
	Tool    string        `json:"tool"`
	Verdict check.Verdict `json:"verdict"`
	Reason  string        `json:"reason"`
}

type key struct{ check, tool string }

func (e Entry) key() key { return key{e.Check, e.Tool} }

// Load reads a baseline file.
func Load(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func parse(data []byte) (*File, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	// The version is read first, so that a later format is named as such and not by its first unknown key.
	var version struct{ Format int }
	if err := json.Unmarshal(data, &version); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("not a baseline: %w", err)
	}
	if version.Format != Format {
		return nil, fmt.Errorf(`"format" is %d, and this version of conform reads baselines of format %d`, version.Format, Format)
	}
	var file File
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil {
		return nil, fmt.Errorf("not a baseline: %w", err)
	}
	seen := map[key]bool{}
	for i := range file.Findings {
		entry := &file.Findings[i]
		entry.Verdict = cmp.Or(entry.Verdict, check.Fail)
		switch {
		case entry.Check == "" || entry.Tool == "":
			return nil, fmt.Errorf(`finding %d needs a "check" and a "tool"`, i+1)
		case entry.Verdict.Severity() == 0:
			return nil, fmt.Errorf("finding %d has the verdict %q: use fail, warn or inconclusive", i+1, entry.Verdict)
		case seen[entry.key()]:
			return nil, fmt.Errorf("finding %d repeats %q on %q: remove one of the two", i+1, entry.Check, entry.Tool)
		}
		seen[entry.key()] = true
	}
	return &file, nil
}

// Save replaces the file at path, or the one that it links to, in one step.
func (f *File) Save(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return renameio.WriteFile(path, f.encode(), 0o644)
}

// encode writes one entry to a line, which is what a diff shows and what a person deletes.
func (f *File) encode() []byte {
	return fmt.Appendf(nil, "{\n  \"format\": %d,\n  \"findings\": %s,\n  \"reached\": %s\n}\n",
		Format, lines(f.Findings), lines(f.Reached))
}

func lines[T Entry | string](items []T) string {
	if len(items) == 0 {
		return "[]"
	}
	encoded := make([]string, len(items))
	for i, item := range items {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(item) // strings always encode
		encoded[i] = strings.TrimSpace(line.String())
	}
	return "[\n    " + strings.Join(encoded, ",\n    ") + "\n  ]"
}

// Beyond returns the entries that other does not have, with their verdicts.
func (f *File) Beyond(other *File) []Entry {
	return slices.DeleteFunc(slices.Clone(f.Findings), func(entry Entry) bool { return slices.Contains(other.Findings, entry) })
}

// Tools names the tools that have an entry, sorted.
func (f *File) Tools() []string {
	var tools []string
	for _, entry := range f.Findings {
		tools = append(tools, entry.Tool)
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}
