package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// scratchFile matches an argument that names a file in scratch space, as opposed to a directory.
var scratchFile = regexp.MustCompile(`\$\{scratch\}/([^"\\]+\.\w+)"`)

// materialize makes a step's file and those that the arguments name in scratch space, and fills in the placeholders.
func (t *trialRun) materialize(arguments json.RawMessage, file string) (json.RawMessage, error) {
	if t.box == nil {
		return json.RawMessage(t.expand(string(arguments))), nil
	}
	if file != "" {
		if err := t.makeFile(file); err != nil {
			return nil, err
		}
	}
	for _, match := range scratchFile.FindAllSubmatch(arguments, -1) {
		if err := t.makeFile(string(match[1])); err != nil {
			return nil, err
		}
	}
	if bytes.Contains(arguments, []byte(sample.Directory+`"`)) {
		if err := t.makeFile(filepath.Join(filepath.Base(sample.Directory), "sample.txt")); err != nil {
			return nil, err
		}
	}
	quoted, err := json.Marshal(t.box.Scratch)
	arguments = bytes.ReplaceAll(arguments, []byte(scratchPlaceholder), bytes.Trim(quoted, `"`))
	return json.RawMessage(t.expand(string(arguments))), err // the other values need no quoting
}

// makeFile refuses names that would lead out of scratch space, by .. or through a link into the real home.
func (t *trialRun) makeFile(name string) error {
	if !filepath.IsLocal(name) || strings.HasPrefix(name, ".") {
		return fmt.Errorf("the argument ${scratch}/%s must stay in scratch space, and not start with a dot", name)
	}
	return t.box.WriteFile(filepath.Join(t.box.Scratch, name), sample.File(name))
}

// overlay lays one JSON value over another. Objects are merged at every depth, and anything else is replaced.
func overlay(base, over json.RawMessage) json.RawMessage {
	var fields, changes map[string]json.RawMessage
	if over == nil {
		return base
	}
	if json.Unmarshal(base, &fields) != nil || json.Unmarshal(over, &changes) != nil || fields == nil || changes == nil {
		return over
	}
	for name, value := range changes {
		fields[name] = overlay(fields[name], value)
	}
	merged, _ := json.Marshal(fields) // its values were decoded, so they encode
	return merged
}

// masked returns steps as they may be stored. A user's steps can hold a credential, by way of a variable.
func (t *Target) masked(given history.Steps) history.Steps {
	steps := given.Clone()
	for i, step := range steps {
		if step.Arguments != nil {
			steps[i].Arguments = MaskJSON(t.Secrets, step.Arguments)
		}
		if step.Expect != nil {
			expect := *step.Expect
			expect.Text, steps[i].Expect = t.Secrets.Mask(expect.Text), &expect
		}
		if step.Inject == nil {
			continue
		}
		step.Inject.Route = t.Secrets.Mask(step.Inject.Route)
		for n, fault := range step.Inject.Faults {
			step.Inject.Faults[n] = t.maskedFault(fault)
		}
	}
	if reflect.DeepEqual(steps, given) {
		return given // the plan holds them for the whole run anyway
	}
	return steps
}

func (t *Target) maskedFault(fault history.Fault) history.Fault {
	if fault.Body != nil {
		fault.Body = MaskJSON(t.Secrets, fault.Body)
	}
	fault.Headers = maps.Clone(fault.Headers)
	for name, value := range fault.Headers {
		fault.Headers[name] = t.Secrets.Mask(value)
	}
	return fault
}

// NamesFile reports whether the argument at a dotted path is the path of a file in scratch space.
func (r Recipe) NamesFile(argument string) bool {
	arguments, _ := sample.Decode(r.Arguments)
	value, _ := sample.Get(arguments, sample.PathOf(arguments, argument))
	return scratchFile.Match(sample.Encode(value))
}

// MaskJSON masks credentials in JSON. If that breaks it, as a credential that is a number would, it becomes a string.
func MaskJSON(secrets *secret.Set, value json.RawMessage) json.RawMessage {
	masked := secrets.Mask(string(value))
	if masked == "" || json.Valid([]byte(masked)) {
		return json.RawMessage(masked)
	}
	quoted, _ := json.Marshal(masked) // a string always encodes
	return quoted
}
