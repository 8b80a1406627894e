package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// maxBrackets bounds the recursion of the JSON parser, which has no limit of its own.
const maxBrackets = 200_000

var jsonError = regexp.MustCompile(`(?s)^hujson: line (\d+), column (\d+): (invalid literal|.*)`)

// parseJSON reads JSON with comments, as editors write it, into the tree that YAML gives.
func parseJSON(name, text string) (*yaml.Node, error) {
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return nil, problem{file: name, message: fmt.Sprintf("the file exceeds the limit of %d objects and arrays", maxBrackets)}
	}
	value, err := hujson.Parse([]byte(text))
	if err != nil {
		// The literal is left out, since it may be a credential.
		parts := jsonError.FindStringSubmatch(err.Error())
		if parts == nil {
			return nil, problem{file: name, message: err.Error()}
		}
		line, _ := strconv.Atoi(parts[1])
		return nil, problem{file: name, line: line, message: fmt.Sprintf("not valid JSON at column %s: %s", parts[2], parts[3])}
	}
	line, offset := 1, 0
	var convert func(hujson.Value) *yaml.Node
	convert = func(value hujson.Value) *yaml.Node {
		line, offset = line+strings.Count(text[offset:value.StartOffset], "\n"), value.StartOffset
		converted := &yaml.Node{Line: line}
		switch value := value.Value.(type) {
		case *hujson.Object:
			converted.Kind = yaml.MappingNode
			for _, member := range value.Members {
				converted.Content = append(converted.Content, convert(member.Name), convert(member.Value))
			}
		case *hujson.Array:
			converted.Kind = yaml.SequenceNode
			for _, element := range value.Elements {
				converted.Content = append(converted.Content, convert(element))
			}
		case hujson.Literal:
			converted.Kind, converted.Tag, converted.Value = yaml.ScalarNode, "!!str", value.String()
			if value.Kind() == 'n' {
				converted.Tag = "!!null"
			}
		}
		return converted
	}
	return convert(value), nil
}
