package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/mcpconform/conform/internal/history"
)

// EncodeScenarios returns a scenario file, which loads back as the same scenarios.
// Their JSON keeps its order and its digits, though not its spaces and escapes.
func EncodeScenarios(scenarios []history.Scenario) ([]byte, error) {
	data, err := json.Marshal(struct {
		Format    int                `json:"format"`
		Scenarios []history.Scenario `json:"scenarios"`
	}{Format, scenarios})
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	root, err := yamlOf(decoder)
	if err != nil {
		return nil, err
	}
	tidy(root)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(root), encoder.Close())
	return out.Bytes(), err
}

// yamlOf converts the next JSON value, and keeps the order of its keys and the digits of its numbers.
func yamlOf(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		parent := &yaml.Node{Kind: yaml.SequenceNode}
		if token == '{' {
			parent.Kind = yaml.MappingNode
		}
		for decoder.More() {
			child, err := yamlOf(decoder)
			if err != nil {
				return nil, err
			}
			parent.Content = append(parent.Content, child)
		}
		_, err = decoder.Token()
		return parent, err
	case string:
		return textNode(token), nil
	case json.Number:
		if strings.ContainsAny(token.String(), ".eE") {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!float", Value: token.String()}, nil
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: token.String()}, nil
	}
	literal := &yaml.Node{}
	return literal, literal.Encode(token)
}

func textNode(value string) *yaml.Node {
	text := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	if value == "<<" || strings.ContainsFunc(value, func(char rune) bool { return !unicode.IsPrint(char) }) {
		text.Style = yaml.DoubleQuotedStyle
	}
	return text
}

// tidy writes scenarios as a person would, and escapes what would be read as a variable.
func tidy(n *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		n.Value = escape(n.Value, nil)
		for _, item := range n.Content {
			tidy(item)
		}
		return
	}
	for i := 0; i < len(n.Content); i += 2 {
		switch key, value := n.Content[i].Value, n.Content[i+1]; key {
		case "arguments":
			inline(value, instancePlaceholders)
		case "faults", "job":
			for _, item := range value.Content {
				inline(item, waitPlaceholders)
			}
		case "expect", "network":
			tidy(value)
			value.Style = yaml.FlowStyle
		case "commits", "requests":
			var count history.Range
			if value.Decode(&count) == nil && count.Max != nil && *count.Max == count.Min {
				*value = *value.Content[len(value.Content)-1]
			}
		default:
			tidy(value)
			if _, isBare := bareSteps[key]; isBare && value.Value == "true" && len(n.Content) == 2 {
				*n = *n.Content[0]
			}
		}
	}
}

// inline puts a value on one line. Only values are escaped, since variables are not expanded in keys.
func inline(n *yaml.Node, placeholders []string) {
	if n.Kind == yaml.ScalarNode {
		n.Value = escape(n.Value, placeholders)
		return
	}
	n.Style = yaml.FlowStyle
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			inline(child, placeholders)
		}
	}
}
