package reply

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxRepeated bounds the values that aliases repeat, since a few lines can stand for billions.
const maxRepeated = 1 << 20

// The numbers of YAML 1.2's core schema (section 10.3.2), which OpenAPI asks for.
var (
	yamlDecimal = regexp.MustCompile(`^[-+]?\d+$`)
	yamlBased   = regexp.MustCompile(`^0(o[0-7]+|x[\da-fA-F]+)$`)
	yamlFloat   = regexp.MustCompile(`^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$`)
)

// decodeYAML reads a document into the values of encoding/json. Keys, dates and words such as "no" stay text.
func decodeYAML(text []byte) (any, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil || len(root.Content) == 0 {
		return nil, err
	}
	reader := yamlReader{within: map[*yaml.Node]bool{}}
	value := reader.value(root.Content[0])
	return value, reader.err
}

type yamlReader struct {
	// within holds the anchors whose aliases are being read.
	within   map[*yaml.Node]bool
	repeated int
	err      error
}

func (r *yamlReader) value(n *yaml.Node) any {
	if len(r.within) > 0 {
		r.repeated++
	}
	if r.repeated > maxRepeated || r.within[n.Alias] {
		r.err = errors.New("its aliases contain themselves, or repeat more than a million values")
	}
	switch {
	case r.err != nil:
		return nil
	case n.Kind == yaml.AliasNode:
		r.within[n.Alias] = true
		defer delete(r.within, n.Alias)
		return r.value(n.Alias)
	case n.Kind == yaml.MappingNode:
		return r.mapping(n)
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = r.value(item)
		}
		return list
	}
	return yamlScalar(n)
}

func (r *yamlReader) mapping(n *yaml.Node) map[string]any {
	object := map[string]any{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], r.value(n.Content[i+1])
		if key.Alias != nil {
			key = key.Alias
		}
		if key.ShortTag() != "!!merge" {
			object[key.Value] = value
			continue
		}
		sources, several := value.([]any)
		if !several {
			sources = []any{value}
		}
		for _, source := range sources {
			fields, _ := source.(map[string]any)
			for name, field := range fields {
				if _, own := object[name]; !own {
					object[name] = field
				}
			}
		}
	}
	return object
}

func yamlScalar(n *yaml.Node) any {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		return nil
	case tag == "!!bool":
		return strings.EqualFold(n.Value, "true")
	case tag != "!!int" && tag != "!!float":
		return n.Value
	case yamlDecimal.MatchString(n.Value):
		whole, _ := new(big.Int).SetString(n.Value, 10)
		return json.Number(whole.String())
	case yamlBased.MatchString(n.Value):
		whole, _ := new(big.Int).SetString(n.Value, 0)
		return json.Number(whole.String())
	case !yamlFloat.MatchString(n.Value):
		return n.Value
	case json.Valid([]byte(n.Value)):
		return json.Number(n.Value)
	}
	number, _ := strconv.ParseFloat(n.Value, 64)
	return json.Number(strconv.FormatFloat(min(max(number, -math.MaxFloat64), math.MaxFloat64), 'g', -1, 64))
}
