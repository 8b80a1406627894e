package config

import (
	"bytes"
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// body reads the body of a reply.
func (n node) body() json.RawMessage { return n.appendJSON(nil, bodyPlaceholders) }

// fixedBody reads a body that is sent as it is.
func (n node) fixedBody() json.RawMessage { return n.appendJSON(nil, nil) }

// arguments reads the arguments of a tool.
func (n node) arguments() json.RawMessage {
	if n.Kind != yaml.MappingNode {
		n.fail(`expected "name: value" lines, or {"name": "value"} with no quotes around it`)
	}
	return n.appendJSON(nil, instancePlaceholders)
}

// appendJSON keeps the order of keys and the digits of numbers, which a detour through Go values would lose.
func (n node) appendJSON(out []byte, deferred []string) []byte {
	switch {
	case n.Kind == yaml.MappingNode:
		out = append(out, '{')
		for _, entry := range n.entries() {
			out = append(entry.value.appendJSON(append(appendString(out, entry.name), ':'), deferred), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case n.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range n.items() {
			out = append(item.appendJSON(out, deferred), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case n.isNull():
		return append(out, "null"...)
	case n.ShortTag() == "!!bool" || n.ShortTag() == "!!int" || n.ShortTag() == "!!float":
		value := strings.TrimPrefix(strings.ToLower(n.Value), "+")
		if !json.Valid([]byte(value)) {
			n.fail("%s is not a JSON number; write it in plain digits, or in quotes if it is text", n.Value)
		}
		return append(out, value...)
	}
	text, _ := n.literal()
	text, _ = n.expand(text, deferred)
	return appendString(out, text)
}

func appendString(out []byte, text string) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
