package settings

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// rewordings replace the Go types in the YAML decoder's messages, which are only available as text.
var rewordings = []struct {
	pattern *regexp.Regexp
	text    string
}{
	{regexp.MustCompile(`field (.*) not found in type .*`), `unknown field "$1"`},
	{regexp.MustCompile("cannot unmarshal \\S+ `(.*)` into time.Duration"), `invalid duration "$1"; write it with a unit, such as 3s`},
	{regexp.MustCompile(`cannot unmarshal .* into time.Duration`), `expected a duration, such as 3s`},
	{regexp.MustCompile(`cannot unmarshal .* into (int|float)\d*`), `expected a number`},
	{regexp.MustCompile(`cannot unmarshal .*`), `expected "name: value" lines`},
}

// explain rewrites a decoding error so that it speaks of the file, and not of Go types.
func explain(err error) error {
	mismatch, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return err
	}
	text := strings.Join(mismatch.Errors, "\n")
	for _, r := range rewordings {
		text = r.pattern.ReplaceAllString(text, r.text)
	}
	return errors.New(text)
}
