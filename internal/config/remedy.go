package config

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A remedy shows at most this many values of a body or of arguments, and this many characters of a string.
const (
	maxShownValues = 40
	maxShownText   = 300
)

// recordFirst stands before replies that the user would have to write by hand.
const recordFirst = "# Record the API's real replies and name the file in upstream.har, or write them yourself:\n"

// Remedy is something to add to conform.yaml. The zero value adds nothing.
type Remedy struct {
	// Tool names the tool that Entry is for. Of an entry, the arguments, effect, job and stubs are shown.
	Tool  string
	Entry Tool
	// Stubs and Ports are for the upstream, and Env is for the server.
	Stubs []Stub
	Ports []int
	Env   map[string]string
	// Service is an entry of services, as YAML.
	Service string
	// Note says what the user must change in the last line.
	Note string
}

// String returns the remedy as YAML, from the top level of the file.
func (r Remedy) String() string {
	if r.Service != "" {
		return "services:\n  " + r.Service
	}
	var w remedyWriter
	var env, ports *yaml.Node
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		env = withKey(env, name, textNode(Escape(r.Env[name])))
	}
	if len(r.Ports) > 0 {
		list, _ := json.Marshal(r.Ports)
		ports = w.value(list, nil)
	}
	root := withKey(nil, "server", withKey(nil, "env", env))
	root = withKey(root, "upstream", withKey(withKey(nil, "ports", ports), "stubs", w.stubs(r.Stubs)))
	root = withKey(root, "tools", withKey(nil, r.Tool, w.entry(r.Entry)))
	if len(r.Stubs)+len(r.Entry.Stubs) > 0 || r.Entry.Job != nil {
		return recordFirst + w.text(root, r.Note)
	}
	return w.text(root, r.Note)
}

// UnderTool returns the lines to put below the tool's name, or "" if the remedy is not for a tool.
func (r Remedy) UnderTool() string {
	var w remedyWriter
	return w.text(w.entry(r.Entry), r.Note)
}

// remedyWriter builds the YAML of a remedy. A nil node is a part that is left out.
type remedyWriter struct{ shortened bool }

func withKey(mapping *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	if value == nil {
		return mapping
	}
	if mapping == nil {
		mapping = &yaml.Node{Kind: yaml.MappingNode}
	}
	mapping.Content = append(mapping.Content, textNode(key), value)
	return mapping
}

func (w *remedyWriter) entry(tool Tool) *yaml.Node {
	entry := withKey(nil, "arguments", w.value(tool.Arguments, instancePlaceholders))
	if tool.Effect != "" {
		entry = withKey(entry, "effect", textNode(string(tool.Effect)))
	}
	if job := tool.Job; job != nil {
		entry = withKey(entry, "job", withKey(withKey(nil, "poll", textNode(Escape(job.Poll))), "done", w.value(job.Done, bodyPlaceholders)))
	}
	return withKey(entry, "stubs", w.stubs(tool.Stubs))
}

// stubs shows the first reply of each.
func (w *remedyWriter) stubs(stubs []Stub) *yaml.Node {
	if len(stubs) == 0 {
		return nil
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, stub := range stubs {
		item, reply := withKey(nil, "route", textNode(Escape(stub.Route))), stub.Replies[0]
		if reply.Status > 200 {
			item = withKey(item, "status", w.value([]byte(strconv.Itoa(reply.Status)), nil))
		}
		list.Content = append(list.Content, withKey(item, "body", w.value(reply.Body, bodyPlaceholders)))
	}
	return list
}

// value puts JSON on one line.
func (w *remedyWriter) value(raw json.RawMessage, placeholders []string) *yaml.Node {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	value, err := yamlOf(decoder)
	if err != nil {
		return nil
	}
	w.shorten(value)
	inline(value, placeholders)
	return value
}

// shorten keeps the outermost values, which show the shape best.
func (w *remedyWriter) shorten(root *yaml.Node) {
	left := maxShownValues
	for queue := []*yaml.Node{root}; len(queue) > 0; queue = queue[1:] {
		n, perValue := queue[0], 1
		if n.Kind == yaml.MappingNode {
			perValue = 2
		}
		if len(n.Content) > left*perValue {
			n.Content, w.shortened = n.Content[:left*perValue], true
		}
		if text := []rune(n.Value); len(text) > maxShownText && n.Tag == "!!str" {
			n.Value, w.shortened = string(text[:maxShownText]), true
		}
		left -= len(n.Content) / perValue
		queue = append(queue, n.Content...)
	}
}

func (w *remedyWriter) text(root *yaml.Node, note string) string {
	if root == nil {
		return ""
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if encoder.Encode(root) != nil || encoder.Close() != nil {
		return ""
	}
	if w.shortened {
		note = strings.TrimSpace(note + " (shortened)")
	}
	if note != "" {
		note = " # " + note
	}
	return strings.TrimSuffix(out.String(), "\n") + note
}
