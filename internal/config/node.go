package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxProblems = 10
	// maxNodes, maxDepth and maxTextBytes bound what aliases can blow a small file up to.
	maxNodes     = 1_000_000
	maxDepth     = 200
	maxTextBytes = 64 << 20
)

// document is the state of reading one YAML file. Mistakes are collected, so that one run shows them all.
type document struct {
	name      string
	dir       string
	variables *variables
	problems  []error
	nodes     int
	textBytes int
}

func (d *document) err() error { return errors.Join(d.problems...) }

func (d *document) add(found error) {
	if len(d.problems) < maxProblems && !slices.Contains(d.problems, found) {
		d.problems = append(d.problems, found)
	}
}

// node is a YAML value with its key and line, for error messages.
type node struct {
	*yaml.Node
	doc   *document
	key   string
	line  int
	depth int
}

func (n node) fail(format string, args ...any) {
	n.doc.add(problem{n.doc.name, n.line, n.key, fmt.Sprintf(format, args...)})
}

func (n node) child(value *yaml.Node, key string, line int) node {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	n.doc.nodes++
	n.doc.textBytes += len(value.Value)
	if n.depth >= maxDepth || n.doc.nodes > maxNodes || n.doc.textBytes > maxTextBytes {
		node{doc: n.doc}.fail("with its aliases expanded, the file exceeds the limit of %d levels, %d values or %d MiB",
			maxDepth, maxNodes, maxTextBytes>>20)
		value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	return node{value, n.doc, key, line, n.depth + 1}
}

func (n node) isNull() bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

type entry struct {
	name  string
	value node
}

// entries returns a mapping's entries in order, with those that "<<" merges in last.
func (n node) entries() []entry {
	if n.Kind != yaml.MappingNode {
		if !n.isNull() {
			n.fail(`expected "name: value" lines, with a space after each colon`)
		}
		return nil
	}
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		name := pair[0]
		if name.ShortTag() == "!!merge" {
			for _, source := range n.child(pair[1], n.key, name.Line).items() {
				source.key = n.key
				merged = append(merged, source.entries()...)
			}
			continue
		}
		value := n.child(pair[1], strings.TrimPrefix(n.key+"."+name.Value, "."), name.Line)
		if name.Kind != yaml.ScalarNode {
			n.child(name, n.key, name.Line).fail("a key must be text; put a value that starts with { in quotes")
		} else if first, twice := lines[name.Value]; twice {
			value.fail("given twice; the first is on line %d", first)
		} else {
			lines[name.Value] = name.Line
			own = append(own, entry{name.Value, value})
		}
	}
	for _, candidate := range merged {
		if _, given := lines[candidate.name]; !given {
			lines[candidate.name] = candidate.value.line
			own = append(own, candidate)
		}
	}
	return own
}

// fields says how to read each key of a mapping.
type fields map[string]func(node)

// synonyms maps other tools' names for a key to ours. A suggestion by spelling alone would be wrong for these.
var synonyms = map[string][]string{
	"args": {"arguments", "command"}, "cmd": {"command"}, "cwd": {"dir"}, "version": {"format"},
	"path": {"route"}, "method": {"route"}, "host": {"route"}, "json": {"body"}, "response": {"body"}, "checks": {"levels"},
	"name": {"id"}, "tool": {"call"}, "wait": {"sleep"}, "code": {"status"}, "contains": {"text"}, "repeat": {"times", "forever"},
}

func (f fields) nearest(name string) string {
	if i := slices.IndexFunc(synonyms[name], func(key string) bool { return f[key] != nil }); i >= 0 {
		return synonyms[name][i]
	}
	return Nearest(name, slices.Sorted(maps.Keys(f)))
}

// read passes each entry to its field's reader, and reports whether all were valid. A key with no value counts as left
// out.
func (n node) read(known fields) bool {
	before := len(n.doc.problems)
	for _, entry := range n.entries() {
		field, ok := known[entry.name]
		if !ok {
			entry.value.fail("unknown key; did you mean %q? The keys here are: %s",
				known.nearest(entry.name), strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		} else if !entry.value.isNull() {
			field(entry.value)
		}
	}
	return len(n.doc.problems) == before
}

// items returns the items of a list. A single value stands for a list of one.
func (n node) items() []node {
	if n.Kind != yaml.SequenceNode {
		return []node{n}
	}
	items := make([]node, len(n.Content))
	for i, item := range n.Content {
		items[i] = n.child(item, fmt.Sprintf("%s[%d]", n.key, i), item.Line)
	}
	return items
}

func set[T any](target *T, read func(node) T) func(node) {
	return func(n node) { *target = read(n) }
}

func setList[T any](target *[]T, read func(node) T) func(node) {
	return func(n node) {
		for _, item := range n.items() {
			*target = append(*target, read(item))
		}
	}
}
