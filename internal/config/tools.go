package config

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

func (n node) tools() map[string]Tool {
	tools := map[string]Tool{}
	for _, entry := range n.entries() {
		tools[entry.name] = entry.value.tool()
	}
	return tools
}

func (n node) tool() Tool {
	var tool Tool
	n.read(fields{
		"arguments":     set(&tool.Arguments, node.arguments),
		"skip":          set(&tool.Skip, node.skipReason),
		"effect":        func(n node) { tool.Effect = Effect(n.choice(string(Reads), string(Mutates))) },
		"key":           set(&tool.Key, node.text),
		"fallback":      set(&tool.Fallback, node.boolean),
		"cache_ttl":     set(&tool.CacheTTL, node.positiveDuration),
		"per_user":      func(n node) { tool.PerUser = new(n.boolean()) },
		"path_argument": set(&tool.PathArgument, node.text),
		"runs_commands": func(n node) { tool.RunsCommands = new(n.boolean()) },
		"next_page":     set(&tool.NextPage, node.text),
		"signed_url":    set(&tool.SignedURL, node.text),
		"job":           set(&tool.Job, node.job),
		"stubs":         setList(&tool.Stubs, node.stub),
	})
	return tool
}

// skipReason takes true and false too, or else "skip: false" would skip the tool.
func (n node) skipReason() string {
	reason := n.text()
	switch skips, isBoolean := booleans[strings.ToLower(reason)]; {
	case !isBoolean:
		return reason
	case skips:
		return "no reason given"
	}
	return ""
}

func (n node) job() *Job {
	var job Job
	sound := n.read(fields{
		"poll":     set(&job.Poll, node.route),
		"pending":  set(&job.Pending, node.body),
		"done":     set(&job.Done, node.body),
		"failed":   set(&job.Failed, node.body),
		"progress": set(&job.Progress, node.text),
	})
	if sound && job.Poll == "" {
		n.fail("a job needs the route that is polled, such as poll: GET /jobs/*")
	}
	return &job
}

// Tool returns the entry for a tool or an operation. An operation has the entry of its tool, with its own entry laid
// over it.
func (c *Config) Tool(name string) Tool {
	own := c.Tools[name]
	if history.ToolOf(name) == name {
		return own
	}
	tool := c.Tools[history.ToolOf(name)]
	tool.Skip, tool.Effect = cmp.Or(own.Skip, tool.Skip), cmp.Or(own.Effect, tool.Effect)
	tool.Job, tool.Key = cmp.Or(own.Job, tool.Job), cmp.Or(own.Key, tool.Key)
	tool.NextPage, tool.SignedURL = cmp.Or(own.NextPage, tool.NextPage), cmp.Or(own.SignedURL, tool.SignedURL)
	tool.CacheTTL, tool.PerUser = cmp.Or(own.CacheTTL, tool.CacheTTL), cmp.Or(own.PerUser, tool.PerUser)
	tool.PathArgument, tool.Fallback = cmp.Or(own.PathArgument, tool.PathArgument), own.Fallback || tool.Fallback
	tool.RunsCommands, tool.Stubs = cmp.Or(own.RunsCommands, tool.RunsCommands), slices.Concat(own.Stubs, tool.Stubs)
	if own.Arguments != nil {
		// Both are objects or nil. The second is read into the map that the first filled.
		var arguments map[string]json.RawMessage
		_ = json.Unmarshal(tool.Arguments, &arguments)
		_ = json.Unmarshal(own.Arguments, &arguments)
		tool.Arguments, _ = json.Marshal(arguments)
	}
	return tool
}
