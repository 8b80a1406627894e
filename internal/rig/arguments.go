package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/sample"
	"github.com/mcpconform/conform/internal/secret"
)

// scratchFile matches an argument that names a file in scratch space, as opposed to a directory.
var scratchFile = regexp.MustCompile(`\$\{scratch\}/([^"\\]+\.\w+)"`)

// materialize makes the files that arguments name in scratch space, and fills in the placeholders.
func (t *trialRun) materialize(arguments json.RawMessage) (json.RawMessage, error) {
	if t.box == nil {
		return json.RawMessage(t.expand(string(arguments))), nil
	}
	for _, match := range scratchFile.FindAllSubmatch(arguments, -1) {
		if err := t.makeFile(string(match[1])); err != nil {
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

// withPath puts the scenario's form of the path in the tool's local-file argument.
func (t *trialRun) withPath(arguments json.RawMessage) (json.RawMessage, error) {
	var name string
	edited, err := editText(arguments, t.Tool.PathArgument, func(original string) string {
		name = "sample" + path.Ext(original)
		return fmt.Sprintf(t.Path, name)
	})
	if err != nil {
		return nil, err
	}
	return edited, t.makeFile(name)
}

// editText changes one top-level string of a JSON object, and adds it if it is missing.
func editText(object json.RawMessage, name string, edit func(string) string) (json.RawMessage, error) {
	fields := map[string]json.RawMessage{}
	if err := json.Unmarshal(object, &fields); err != nil {
		return nil, err
	}
	var text string
	_ = json.Unmarshal(fields[name], &text) // what is no string starts empty
	var err error
	if fields[name], err = json.Marshal(edit(text)); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// NamesFile reports whether a top-level argument is the path of a file in scratch space.
func (s Subject) NamesFile(argument string) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal(s.Arguments, &fields) == nil && scratchFile.Match(fields[argument])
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
