package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

func parse(data []byte) (*File, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the file is empty: delete it, and write it again with --update-baseline")
	}
	// The version is read first, so that a later format is named as such and not by its first unknown key.
	var version struct {
		Format *int `json:"format"`
	}
	if err := json.Unmarshal(data, &version); err != nil {
		return nil, explain(data, err)
	}
	var stored layout
	switch {
	case version.Format == nil:
		return nil, errors.New(`not a baseline: it has no "format"`)
	case *version.Format == 1:
		stored = &format1{}
	case *version.Format == 2:
		stored = &format2{}
	case *version.Format == Format:
		stored = &format3{}
	default:
		return nil, fmt.Errorf(`"format" is %d, and this version of conform reads baselines of formats 1 to %d`,
			*version.Format, Format)
	}
	if err := decodeStrictly(data, stored); err != nil {
		return nil, explain(data, err)
	}
	file, err := stored.file()
	if err != nil {
		return nil, err
	}
	for i := range file.Findings {
		file.Findings[i].Verdict = cmp.Or(file.Findings[i].Verdict, check.Fail)
	}
	err = cmp.Or(validateFindings(file), validateGaps(file.Gaps),
		validateHosts(file.Hosts), validateTools(file.Working))
	if err != nil {
		return nil, err
	}
	return file, nil
}

func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return cmp.Or(decoder.Decode(into), refuseRepeatedKeys(data, json.NewDecoder(bytes.NewReader(data))))
}

// refuseRepeatedKeys fails if an object has the same key twice, in any letter case. encoding/json would keep only the
// last, so a list that a bad merge duplicated would silently lose entries.
func refuseRepeatedKeys(data []byte, decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if _, nests := opening.(json.Delim); !nests {
		return err
	}
	seen := map[string]bool{}
	for decoder.More() {
		if opening == json.Delim('{') {
			token, _ := decoder.Token()
			name := strings.ToLower(fmt.Sprint(token))
			if seen[name] {
				return fmt.Errorf("line %d: the key %q is given twice", lineAt(data, decoder.InputOffset()), token)
			}
			seen[name] = true
		}
		if err := refuseRepeatedKeys(data, decoder); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func lineAt(data []byte, offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// These describe the expected and the actual type of a value, for error messages.
var (
	wanted = map[reflect.Kind]string{
		reflect.String: "text in quotes", reflect.Int: "a whole number", reflect.Bool: "true or false",
		reflect.Slice: "a list in [ ]", reflect.Struct: "an object in { }",
	}
	given = map[string]string{"string": "text", "number": "a number", "bool": "true or false", "array": "a list", "object": "an object"}
)

// explain rewrites an error of the JSON decoder so that it names the line and no Go type.
func explain(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return explainSyntax(data, syntax)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("not a baseline: the file holds %s, and a baseline is an object", given[mismatch.Value])
		}
		field := strings.Replace(mismatch.Field, ".Entry.", ".", 1) // an embedded struct, which the file does not show
		return fmt.Errorf("line %d: %q has %s where it needs %s", lineAt(data, mismatch.Offset), field,
			cmp.Or(given[mismatch.Value], "the "+mismatch.Value), wanted[mismatch.Type.Kind()])
	}
	// encoding/json has no type for this error.
	if unknown, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf("the key %s does not belong in a baseline of this format", unknown)
	}
	return err
}

// explainSyntax names the mistakes that are usual when a person edits the file.
func explainSyntax(data []byte, err *json.SyntaxError) error {
	at := max(err.Offset-1, 0)
	before, rest, line := bytes.TrimRight(data[:at], " \t\r\n"), string(data[at:]), lineAt(data, err.Offset)
	switch {
	case strings.HasPrefix(rest, "<<<<<<<"):
		return fmt.Errorf("line %d: a merge conflict is not resolved", line)
	case strings.HasPrefix(rest, "```"):
		return fmt.Errorf("line %d: not valid JSON: remove the Markdown fence", line)
	case strings.IndexAny(rest, "/#") == 0:
		return fmt.Errorf(`line %d: not valid JSON: comments are not allowed; put notes in an entry's "reason"`, line)
	case strings.IndexAny(rest, "]}") == 0 && bytes.HasSuffix(before, []byte(",")):
		return fmt.Errorf("line %d: not valid JSON: remove the comma after the last entry", lineAt(data, int64(len(before))))
	}
	return fmt.Errorf("line %d: not valid JSON: %w", line, err)
}

func validateFindings(file *File) error {
	seen := map[place]bool{}
	for i, entry := range file.Findings {
		switch {
		case entry.Check == "" || entry.Tool == "" && !file.RecordsAll():
			return fmt.Errorf(`finding %d needs a "check" and a "tool"`, i+1)
		case entry.Verdict.Severity() == 0:
			return fmt.Errorf("finding %d has the verdict %q: use fail, warn or inconclusive", i+1, entry.Verdict)
		case seen[entry.place()]:
			return fmt.Errorf("finding %d repeats %q on %q: remove one of the two", i+1, entry.Check, entry.Tool)
		}
		seen[entry.place()] = true
	}
	return nil
}

func validateGaps(gaps []Gap) error {
	seen := map[string]bool{}
	for i, accepted := range gaps {
		switch {
		case accepted.Tool == "" || accepted.Cause == "":
			return fmt.Errorf(`gap %d needs a "tool" and a "gap"`, i+1)
		case !slices.Contains(gap.Lasting, accepted.Cause):
			return fmt.Errorf(`gap %d has %q as its "gap": use one of %q`, i+1, accepted.Cause, gap.Lasting)
		case seen[accepted.Tool]:
			return fmt.Errorf("gap %d repeats %q: remove one of the two", i+1, accepted.Tool)
		}
		seen[accepted.Tool] = true
	}
	return nil
}

func validateHosts(contacts []hosts.Contact) error {
	seen := map[string]bool{}
	for i, contact := range contacts {
		unknown := func(when hosts.When) bool { return !slices.Contains(hosts.Occasions, when) }
		switch {
		case contact.Host == "":
			return fmt.Errorf(`host %d needs a name in "host"`, i+1)
		case slices.ContainsFunc(contact.When, unknown):
			return fmt.Errorf(`host %d has %q as its "when": use %q`, i+1, contact.When, hosts.Occasions)
		case seen[contact.Host]:
			return fmt.Errorf("host %d repeats %q: remove one of the two", i+1, contact.Host)
		}
		seen[contact.Host] = true
	}
	return nil
}

func validateTools(tools []Tool) error {
	seen := map[string]bool{}
	for i, tool := range tools {
		switch {
		case tool.Name == "":
			return fmt.Errorf(`tool %d needs a name in "tool"`, i+1)
		case seen[tool.Name]:
			return fmt.Errorf("tool %d repeats %q: remove one of the two", i+1, tool.Name)
		}
		seen[tool.Name] = true
	}
	return nil
}
