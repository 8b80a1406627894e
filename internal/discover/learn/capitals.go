package learn

import (
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
)

// The SDKs of some APIs read "Invoices" from the wire and call it "invoices". Errors and code then give every name in
// the wrong case.

var (
	capitalInPath = regexp.MustCompile(`/[A-Z][a-z]`)
	capitalInBody = regexp.MustCompile(`^\s*\{\s*"[A-Z][a-z]`)
)

// capitalizes reports whether the request shows that the API begins its names with a capital.
func (r suspect) capitalizes() bool {
	return capitalInPath.MatchString(r.route.Path) || capitalInBody.MatchString(r.sent)
}

// withCapitals repeats the fields that a change gave a body under capitalized names. Those that it left alone stay as
// they are, since an error may have asked for a capitalized one by name.
func withCapitals(changed, before any) any {
	body, _ := sample.Decode(sample.Encode(changed))
	switch body := body.(type) {
	case []any:
		for i, element := range body {
			body[i] = withCapitals(element, at0(before, nil))
		}
	case map[string]any:
		old := asObject(before)
		for name, value := range asObject(sample.Clone(body)) {
			_, present := body[capitalized(name)]
			if !present || name != capitalized(name) && !sample.Equal(value, old[name]) {
				body[capitalized(name)] = renamed(value, capitalized)
			}
		}
	}
	return body
}

func capitalized(name string) string {
	first := min(len(name), 1)
	if name[:first] < "a" || name[:first] > "z" {
		return name
	}
	return strings.ToUpper(name[:first]) + name[first:]
}
