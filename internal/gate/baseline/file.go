// Package baseline keeps the findings and gaps that a project has accepted for now, and says when they are out of date.
package baseline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/gate/gap"
)

// Format is the version of the baseline files that conform writes.
const Format = 2

// maxFileBytes leaves 32 KiB for each of 500 tools.
const maxFileBytes = 16 << 20

// File is a baseline. The zero value accepts nothing.
type File struct {
	// Format is that of the file that was read. Format 1 lists no gaps, so it cannot tell a new gap from an old one.
	Format   int     `json:"format"`
	Findings []Entry `json:"findings"`
	Gaps     []Gap   `json:"gaps"`
	// Working records what each tool did without faults. A tool that stops working has no findings, and would otherwise
	// pass.
	Working []Tool `json:"tools"`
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

// Gap accepts that a tool is not tested in full.
type Gap struct {
	Tool   string    `json:"tool"`
	Cause  gap.Cause `json:"gap"`
	Reason string    `json:"reason"`
}

// Tool is what a tool did with no fault injected.
type Tool struct {
	Name      string `json:"tool"`
	Reached   bool   `json:"reached"`
	Succeeded bool   `json:"succeeded"`
	// Writes are its routes that change something.
	Writes []string `json:"writes,omitempty"`
}

// Load reads a baseline file of any format.
func Load(path string) (*File, error) {
	text, err := config.ReadText(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	file, err := parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Update applies change to the baseline at path, following a symbolic link. It reads the file again under a lock, so
// that edits made during the run are kept.
func Update(ctx context.Context, path string, change func(*File) *File) (before, after *File, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	// The lock is on the directory, because the file is replaced and may not exist yet.
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, nil, err
	}
	defer func() { _ = lock.Unlock() }()

	if before, err = Load(path); errors.Is(err, fs.ErrNotExist) {
		before = &File{}
	} else if err != nil {
		return nil, nil, err
	}
	after = change(before)
	return before, after, renameio.WriteFile(path, after.encode(), 0o644)
}

// encode writes one entry per line, so that diffs are readable and an entry is easy to delete.
func (f *File) encode() []byte {
	return fmt.Appendf(nil, "{\n  \"format\": %d,\n  \"findings\": %s,\n  \"gaps\": %s,\n  \"tools\": %s\n}\n",
		Format, lines(f.Findings), lines(f.Gaps), lines(f.Working))
}

func lines[T Entry | Gap | Tool](items []T) string {
	if len(items) == 0 {
		return "[]"
	}
	encoded := make([]string, len(items))
	for i, item := range items {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(item) // strings and booleans always encode
		encoded[i] = strings.TrimSpace(line.String())
	}
	return "[\n    " + strings.Join(encoded, ",\n    ") + "\n  ]"
}

// Beyond returns the findings and gaps that f accepts and other does not.
func (f *File) Beyond(other *File) ([]Entry, []Gap) {
	return without(f.Findings, other.Findings), without(f.Gaps, other.Gaps)
}

func without[T comparable](all, others []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(others, item) })
}

// Tools names the tools that have an accepted finding, sorted.
func (f *File) Tools() []string {
	var tools []string
	for _, entry := range f.Findings {
		tools = append(tools, entry.Tool)
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}
