// Package baseline records how a server behaved, and says what has changed since.
package baseline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

// Format is the version of the baseline files that conform writes.
const Format = 3

// maxFileBytes leaves 32 KiB for each of 500 tools.
const maxFileBytes = 16 << 20

// File is a baseline. The zero value accepts nothing.
type File struct {
	// Format is that of the file that was read. Format 1 lists no gaps, and formats 1 and 2 list neither hosts nor
	// all warnings, so they cannot tell a new one from an old one.
	Format int
	// Server is the name that the server gives itself.
	Server   string
	Findings []Entry
	Gaps     []Gap
	Hosts    []hosts.Contact
	// Working records what each tool did without faults. A tool that stops working has no findings, and would otherwise
	// pass.
	Working []Tool
}

// Entry accepts the findings of one check on one tool, up to the severity of Verdict.
type Entry struct {
	Check string `json:"check"`
	// Tool is empty for a finding about the server as a whole, which any of its tools may be used to show.
	Tool string `json:"tool,omitempty"`
	// Route is empty for all the requests that the baseline records of the tool, and for a call with no fault.
	Route string `json:"route,omitempty"`
	// Scenario is set for a user's own expectation.
	Scenario string        `json:"scenario,omitempty"`
	Verdict  check.Verdict `json:"verdict"`
	// Advice marks a warning that most servers get.
	Advice bool `json:"advice,omitempty"`
	// Explored says that only an exploration has found it, so that a run which does not proves nothing.
	Explored bool `json:"explored,omitempty"`
	// Intermittent says that it did not show again on a fresh instance, so that a run may miss it by chance.
	Intermittent bool   `json:"intermittent,omitempty"`
	Reason       string `json:"reason"`
}

// subject is one check on one tool.
type subject struct{ check, tool string }

func (e Entry) subject() subject { return subject{e.Check, e.Tool} }

// place is what an entry is about. A file has one entry for each.
type place struct {
	subject
	route, scenario string
}

func (e Entry) place() place { return place{e.subject(), e.Route, e.Scenario} }

// Gap accepts that a tool is not tested in full.
type Gap struct {
	Tool   string    `json:"tool"`
	Cause  gap.Cause `json:"gap"`
	Reason string    `json:"reason"`
}

// Tool is what a tool did with no fault injected, and which of its traits were seen.
type Tool struct {
	Name      string `json:"tool"`
	Reached   bool   `json:"reached"`
	Succeeded bool   `json:"succeeded"`
	// Reads and Writes are its routes, by whether they change something.
	Reads  []string `json:"reads,omitempty"`
	Writes []string `json:"writes,omitempty"`
	// Passes names the checks that it was seen to pass, of those whose loss need not give a new finding.
	Passes []string `json:"passes,omitempty"`
}

func (t Tool) requests() []string {
	return slices.Sorted(slices.Values(slices.Concat(t.Reads, t.Writes)))
}

// RecordsAll reports whether the file holds every warning and host of its run, so that any other is new.
func (f *File) RecordsAll() bool { return f.Format >= 3 }

// Unsampled names the tools that must get the scenarios about the whole server. Formats 1 and 2 hold such findings
// under the tool that showed them.
func (f *File) Unsampled() []string {
	if f.RecordsAll() {
		return nil
	}
	var tools []string
	for _, entry := range f.Findings {
		tools = append(tools, entry.Tool)
	}
	slices.Sort(tools)
	return slices.Compact(tools)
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
