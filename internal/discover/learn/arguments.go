package learn

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
)

// arguments makes the arguments of one tool. The choices and what the config gives are laid over each set, and never
// varied.
type arguments struct {
	schema  sample.Schema
	options sample.Options
	given   map[string]any
	choices []sample.Choice
	path    string
}

func newArguments(in Input) *arguments {
	var choices []sample.Choice
	if in.Known != nil {
		choices = in.Known.Choices
	}
	return &arguments{
		schema: sample.Parse(in.Tool.InputSchema).Choosing(choices), choices: choices,
		given: decodeObject(in.Config.Arguments), path: in.Config.PathArgument,
		options: sample.Options{Seed: in.Seed, Tool: in.Tool.Name + " " + in.Tool.Description},
	}
}

func decodeObject(raw json.RawMessage) map[string]any {
	value, _ := sample.Decode(raw)
	return asObject(value)
}

func asObject(value any) map[string]any {
	if object, ok := value.(map[string]any); ok {
		return object
	}
	return map[string]any{}
}

// generate makes an object from the schema, with the choices of variant.
func (a *arguments) generate(variant sample.Options) map[string]any {
	variant.Seed, variant.Tool = a.options.Seed, a.options.Tool
	object := asObject(a.schema.Value("", variant))
	at := []string{a.path}
	if !slices.Contains(a.schema.Properties(), a.path) {
		at = sample.PathOf(object, a.path)
	}
	held, _ := sample.Get(object, at)
	if text, _ := held.(string); a.path != "" && !strings.HasPrefix(text, sample.Scratch) {
		object = asObject(sample.Set(object, at, sample.LocalFile(a.path+" "+a.schema.At(at).Description())))
	}
	return object
}

func (a *arguments) make(variant sample.Options) json.RawMessage {
	return a.encode(a.generate(variant))
}

func (a *arguments) encode(value any) json.RawMessage {
	for _, choice := range a.choices {
		value = sample.Set(asObject(value), choice.Path, choice.Value)
	}
	return sample.Encode(overlay(asObject(value), a.given))
}

// overlay lays one object over another, and nested objects over each other.
func overlay(below, above map[string]any) map[string]any {
	for name, value := range above {
		inner, bothObjects := value.(map[string]any)
		if bothObjects = bothObjects && sample.KindOf(below[name]) == "object"; bothObjects {
			overlay(asObject(below[name]), inner)
		} else {
			below[name] = sample.Clone(value)
		}
	}
	return below
}

// fuller adds the optional arguments. It leaves out those whose default the server would use anyway.
func (a *arguments) fuller(current json.RawMessage) json.RawMessage {
	all := a.generate(sample.Options{Optional: true})
	for name := range all {
		if a.schema.Property(name).HasDefault() {
			delete(all, name)
		}
	}
	return a.encode(overlay(all, decodeObject(current)))
}

func (a *arguments) texts() []string {
	return slices.DeleteFunc(a.schema.Properties(), func(name string) bool { return !a.schema.Property(name).IsOpenString() })
}

func (a *arguments) localFile(current json.RawMessage) string {
	if a.path != "" {
		return a.path
	}
	object := decodeObject(current)
	var outermost []string
	for _, name := range a.schema.Properties() {
		sample.Walk(object[name], func(inner []string, value any) {
			text, _ := value.(string)
			if strings.HasPrefix(text, sample.Scratch+"/") && path.Ext(text) != "" && (outermost == nil || len(inner)+1 < len(outermost)) {
				outermost = under([]string{name}, inner...)
			}
		})
	}
	return strings.Join(outermost, ".")
}

// other changes the free text in the arguments, or else one made-up id. It leaves alone what would change a route.
func (a *arguments) other(best *step) json.RawMessage {
	object := decodeObject(best.arguments)
	serial := sample.Serial(a.options.Seed)
	routes := strings.Join(best.routes(), "\n")

	var texts, ids [][]string
	for _, name := range a.schema.Properties() {
		sample.Walk(object[name], func(inner []string, value any) {
			at := under([]string{name}, inner...)
			_, given := sample.Get(a.given, at)
			if kind := sample.KindOf(value); given || kind != "string" && kind != "number" || !strings.Contains(string(sample.Encode(value)), serial) {
				return
			}
			if a.schema.At(at).IsText(sample.NameAt(at)) && !strings.Contains(routes, serial) {
				texts = append(texts, at)
			} else if !strings.Contains(routes, serial) {
				ids = append(ids, at)
			}
		})
	}
	if len(texts) == 0 {
		texts = ids[:min(len(ids), 1)]
	}
	for _, at := range texts {
		old, _ := sample.Get(object, at)
		sample.Set(object, at, sample.Another(old, a.options.Seed))
	}
	return sample.Encode(object)
}
