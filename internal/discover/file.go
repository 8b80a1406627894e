package discover

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

const (
	fileFormat = 1
	// maxFileBytes leaves half a MiB for the replies of each of 500 tools.
	maxFileBytes = 256 << 20
)

// File is what discovery learned, kept for a later run.
type File struct {
	Format int `json:"discoveryFormat"`
	// Startup holds the replies with which the server starts.
	Startup *reply.Learned   `json:"startup,omitempty"`
	Tools   map[string]Entry `json:"tools"`
}

// Entry is what was learned of one tool.
type Entry struct {
	Fingerprint string `json:"fingerprint"`
	learn.Known
	// Outline lets a shard draw the sample without calling the tools of other shards.
	Outline history.Tool `json:"outline"`
}

// ReadFile returns an empty File if there is none at the path yet. It refuses any other file, which Write would replace.
func ReadFile(path string) (File, error) {
	var file File
	text, err := config.ReadText(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) || err == nil && text == "" {
		return file, nil
	}
	if err != nil {
		return File{}, fmt.Errorf("--discovery: %w", err)
	}
	err = json.Unmarshal([]byte(text), &file)
	switch {
	case file.Format > fileFormat:
		return File{}, fmt.Errorf("--discovery: %s has format %d, which needs a newer conform; delete it to discover again", path, file.Format)
	case err != nil || file.Format != fileFormat:
		return File{}, fmt.Errorf("--discovery: %s is not a discovery file as conform writes it; delete it, or name another", path)
	}
	return file, nil
}

// Write replaces the file at a path in one step, since other shards may be reading it.
func (f File) Write(path string) error {
	f.Format = fileFormat
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o644)
}

// Entry returns what to keep of a tool. There is none if its search was cut short.
func (f *Found) Entry(fingerprint string) (Entry, bool) {
	if f.Known == nil || f.Tool.Healthy == nil {
		return Entry{}, false
	}
	return Entry{Fingerprint: fingerprint, Known: *f.Known, Outline: outlineOf(f.Tool)}, true
}

// DropSecrets removes whatever holds a credential. A masked value would be of no use to a later run.
func (f *File) DropSecrets(secrets *secret.Set) {
	holdsSecret := func(value any) bool {
		encoded, _ := json.Marshal(value) // it is plain data
		return secrets.Mask(string(encoded)) != string(encoded)
	}
	maps.DeleteFunc(f.Tools, func(_ string, entry Entry) bool { return holdsSecret(entry) })
	if holdsSecret(f.Startup) {
		f.Startup = nil
	}
}

// outlineOf leaves out times and bodies, so that the file stays the same while the server does.
func outlineOf(tool history.Tool) history.Tool {
	outline := history.Tool{
		Name: tool.Name, Kind: tool.Kind, Called: true, Reached: tool.Reached, Succeeded: tool.Succeeded, Cached: tool.Cached,
		Job: tool.Job, SignedURL: tool.SignedURL, Routes: slices.Clone(tool.Routes), Operations: tool.Operations,
		Healthy: &history.History{EndedBy: tool.Healthy.EndedBy, Exit: tool.Healthy.Exit},
	}
	for i := range outline.Routes {
		outline.Routes[i].Backoff, outline.Routes[i].RetriedStatus = 0, 0
	}
	if result := tool.Healthy.Result(); result != nil {
		outline.Healthy.Calls = []history.Call{{Role: history.Subject, Result: &history.Result{Unfinished: result.Unfinished}}}
	}
	for _, e := range tool.Healthy.Exchanges {
		url, _, _ := strings.Cut(e.URL, "?")
		kept := history.Exchange{Route: e.Route, Method: e.Method, URL: url, Committed: e.Committed}
		if e.Key != "" {
			kept.Key = "sent"
		}
		if _, foreground := tool.Route(e.Route); foreground {
			outline.Healthy.Exchanges = append(outline.Healthy.Exchanges, kept)
		}
	}
	return outline
}
