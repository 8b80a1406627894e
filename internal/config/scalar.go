package config

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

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
