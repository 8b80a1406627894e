package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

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

// node is a YAML value that knows its place.
type node struct {
	*yaml.Node
	doc   *document
	key   string
	line  int
	depth int
}

func (n node) fail(format string, args ...any) {
	found := problem{n.doc.name, n.line, n.key, fmt.Sprintf(format, args...)}
	if len(n.doc.problems) < maxProblems && !slices.Contains(n.doc.problems, error(found)) {
		n.doc.problems = append(n.doc.problems, found)
	}
}

func (n node) child(value *yaml.Node, key string, line int) node {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	n.doc.nodes++
	n.doc.textBytes += len(value.Value)
	if n.depth >= maxDepth || n.doc.nodes > maxNodes || n.doc.textBytes > maxTextBytes {
		node{doc: n.doc}.fail("with its aliases written out, the file passes the limit of %d levels, %d values or %d MiB",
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

// read hands each entry to its field, and reports whether all were sound. A key with no value counts as left out.
func (n node) read(known fields) bool {
	before := len(n.doc.problems)
	for _, entry := range n.entries() {
		field, ok := known[entry.name]
		if !ok {
			valid := slices.Sorted(maps.Keys(known))
			entry.value.fail("unknown key; did you mean %q? The keys here are: %s", Nearest(entry.name, valid), strings.Join(valid, ", "))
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

// literal returns a scalar as it was typed, so that 007 and 1.10 stay what they are.
func (n node) literal() (string, bool) {
	switch {
	case n.isNull():
		n.fail(`has no value; write "" for an empty one`)
	case n.Kind != yaml.ScalarNode:
		n.fail(`expected one value; put it in quotes if it holds ": " or starts with -, [ or {`)
	case !strings.HasPrefix(n.ShortTag(), "!!"):
		n.fail("a value that starts with ! must be in quotes")
	default:
		return n.Value, true
	}
	return "", false
}

func (n node) expand(text string, deferred []string) (string, bool) {
	text, err := n.doc.variables.expand(text, deferred)
	if err != nil {
		n.fail("%v", err)
	}
	return text, err == nil
}

func (n node) scalar() (string, bool) {
	text, ok := n.literal()
	if !ok {
		return "", false
	}
	return n.expand(text, instancePlaceholders)
}

func (n node) text() string {
	text, _ := n.scalar()
	return text
}

// checked reads text that must pass a test.
func checked(test func(string) error) func(node) string {
	return func(n node) string {
		text, ok := n.scalar()
		if err := test(text); ok && err != nil {
			n.fail("%v", err)
		}
		return text
	}
}

func (n node) choice(valid ...string) string {
	text, ok := n.scalar()
	text = strings.ToLower(text)
	if ok && !slices.Contains(valid, text) {
		n.fail("%q is not one of %s; did you mean %q?", n.Value, strings.Join(valid, ", "), Nearest(text, valid))
	}
	return text
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (n node) boolean() bool {
	text, ok := n.scalar()
	value, known := booleans[strings.ToLower(text)]
	if ok && !known {
		n.fail("%q is neither true nor false", n.Value)
	}
	return value
}

func between(least, most int) func(node) int {
	return func(n node) int {
		text, ok := n.scalar()
		value, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
		if ok && (err != nil || value < least || value > most) {
			n.fail("%q is not a whole number from %d to %d", n.Value, least, most)
		}
		return value
	}
}

func (n node) duration() time.Duration {
	text, ok := n.scalar()
	value, err := ParseDuration(text)
	if ok && err != nil {
		n.fail("%q: %v", n.Value, err)
	}
	return value
}

func (n node) positiveDuration() time.Duration {
	before := len(n.doc.problems)
	value := n.duration()
	if value == 0 && len(n.doc.problems) == before {
		n.fail("must be more than 0")
	}
	return value
}

// ParseDuration reads a length of time such as 30s or 1m30s. A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return 0, errors.New("expected a length of time such as 500ms, 30s or 5m; a bare number is seconds")
	}
	return value, nil
}
