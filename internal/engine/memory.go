package engine

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// memory is what earlier runs discovered. It is empty for a run without a discovery file.
type memory struct {
	discover.File
	// fingerprint covers all that a tool's discovery starts from, so that an entry is dropped when any of it changes.
	fingerprint func(client.Tool) string
}

func (r *runner) openMemory() (memory, error) {
	file, err := discover.ReadFile(r.DiscoveryFile)
	return memory{File: file, fingerprint: func(tool client.Tool) string {
		encoded, _ := json.Marshal([]any{ // all are plain data
			Version(), r.Seed, r.run.Server.Name, r.run.Server.Version, r.Config.Upstream, r.Config.Tools[tool.Name],
			tool.Description, tool.InputSchema, tool.OutputSchema, tool.ReadOnly(),
		})
		return fmt.Sprintf("%.8x", sha256.Sum256([]byte(r.target.Secrets.Mask(string(encoded)))))
	}}, err
}

// startup returns the plan with which the server started last time.
func (m *memory) startup(plan *reply.Plan) *reply.Plan {
	if m.Startup == nil {
		return plan
	}
	return plan.Learn(func(l *reply.Learned) { *l = *m.Startup })
}

func (m *memory) entry(tool client.Tool) (discover.Entry, bool) {
	entry, ok := m.Tools[tool.Name]
	return entry, ok && entry.Fingerprint == m.fingerprint(tool)
}

func (m *memory) known(tool client.Tool) *learn.Known {
	if entry, ok := m.entry(tool); ok {
		return &entry.Known
	}
	return nil
}

// outline returns as much of a tool as other shards need.
func (m *memory) outline(tool client.Tool) (history.Tool, bool) {
	entry, ok := m.entry(tool)
	return entry.Outline, ok
}

// remember writes the discovery file, if there is one. The entries of tools that this run did not call stay.
func (d *discovery) remember() {
	if d.DiscoveryFile == "" {
		return
	}
	startup := d.target.Startup.Learned()
	file := discover.File{Startup: &startup, Tools: map[string]discover.Entry{}}
	for _, tool := range d.listed {
		if entry, ok := d.memory.entry(tool); ok {
			file.Tools[tool.Name] = entry
		}
	}
	var reused, changed int
	for i, found := range d.all {
		tool := d.selected[i]
		if found.Recipe.Tool == nil || d.placeOf(i).operation != nil {
			continue
		}
		before, had := file.Tools[tool.Name]
		if found.Reused {
			reused++
		} else if had {
			changed++
		}
		if had && d.Shard.Count > 1 && !d.Thorough && scenario.Plainness(&before.Outline) != scenario.Plainness(&found.Tool) {
			d.cannotTest("The tool %q no longer behaves as the discovery file says, so other shards may have left scenarios to it that it did not get. "+
				"Renew the file first, with --scenario healthy and without --shard.", tool.Name)
		}
		delete(file.Tools, tool.Name)
		if entry, ok := found.Entry(d.memory.fingerprint(tool)); ok {
			file.Tools[tool.Name] = entry
		}
	}
	if reused+changed > 0 {
		d.note("The discovery file %s was reused for %d tools, and was out of date for %d.", d.DiscoveryFile, reused, changed)
	}
	file.DropSecrets(d.target.Secrets)
	if err := file.Write(d.DiscoveryFile); err != nil {
		d.cannotTest("The discovery file could not be written: %s.", err)
	}
}
