package learn

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var (
	pydanticError = regexp.MustCompile(`(?m)^(?:(\S+)\n)? +(.+?) \[type=(\w+)`)

	// Each of these gives a path and a message, as validators print them on one line or two.
	pathAfter    = regexp.MustCompile(`(?m)((?:Required|Invalid|Expected|Too (?:small|big)|(?:String|Array|Number) must)[^\n;]*?)(?:\n\s*→)? at "?([\w$\[][\w$.\[\]-]*)`)
	pathBefore   = regexp.MustCompile(`(?:^|[\s,;({])["']?([\w$<\[][\w$.<>\[\]-]*)["']?:(?: |\s*\[\s*")((?:Required|Invalid (?:input|option|enum|literal|url|URL|uuid|UUID|email|date|ISO|string)|Expected|Too (?:small|big)|(?:String|Array|Number) must)(?:[^\n;,]|, (?:received|expected))*)`)
	ajvLine      = regexp.MustCompile(`\b(?:data|instance|input|params|body|arguments)((?:[/.][\w$-]+|\[\d+\])*) ((?:must|should) (?:have|be|match|NOT) [^,\n]+)`)
	goMismatch   = regexp.MustCompile(`cannot unmarshal (\w+)(?: \S+)? into Go (?:struct field \w*\.(\S+)|value) of type \*?([^\s"]+)`)
	missingField = regexp.MustCompile("'([\\w$-]+)' is a required property|missing field `(\\w+)`|missing properties:? \\[?[\"'](\\w+)")

	// fernLine is how the SDKs that Fern generates report a reply.
	fernLine = regexp.MustCompile(`\bresponse((?: -> [\w$\[\]-]+)*): (?:\[Variant \d+\] )*(?:Missing required key "([\w$-]+)"|Expected ("[^"]*"|[\w ]+)\. Received)`)

	requiredProperty = regexp.MustCompile(`required property '([^']+)'`)
	expectedText     = regexp.MustCompile(`(?i)(?:expected|should be|must be|should match format|must match format|invalid) (?:an? |one of |valid )*(.+?)(?:, received.*)?$`)
	patternText      = regexp.MustCompile(`match pattern (?:["'](.+)["']|/(.+)/)`)
	limitText        = regexp.MustCompile(`(at least|fewer than|greater than or equal to|greater than|>=|>|at most|more than|less than or equal to|less than|<=|<) ?(-?\d+) ?(char|item|element)?`)
	invalidPreamble  = regexp.MustCompile(`^Invalid (?:input|option|enum value|literal value)[:.,] `)
)

// wantedBy reads a validator's message about one field.
func wantedBy(message string) keywords {
	if match := patternText.FindStringSubmatch(message); match != nil {
		return keywords{"type": "string", "pattern": match[1] + match[2]}
	}
	if match := limitText.FindStringSubmatch(message); match != nil {
		side := "max"
		if slices.Contains([]string{"at least", "fewer than", "greater than or equal to", "greater than", ">=", ">"}, match[1]) {
			side = "min"
		}
		kind := map[string]string{"char": "string", "item": "array", "element": "array"}[match[3]]
		return bound(side, kind, json.Number(match[2]), !slices.Contains([]string{"greater than", "less than", ">", "<"}, match[1]))
	}
	match := expectedText.FindStringSubmatch(invalidPreamble.ReplaceAllString(message, ""))
	switch {
	case match == nil:
		return nil
	case strings.Contains(message, "match format"):
		return keywords{"type": "string", "format": strings.Trim(match[1], `"'`)}
	}
	return expecting(match[1])
}

func pydanticErrors(text string) []complaint {
	var found []complaint
	for _, match := range pydanticError.FindAllStringSubmatch(text, maxComplaints) {
		if kind := match[3]; kind != "value_error" || strings.Contains(match[2], "email") {
			message := strings.Replace(match[2], "is not a valid", "should be a valid", 1)
			found = append(found, complaint{path: splitPath(match[1]), wants: wantedBy(message), forbidden: kind == "extra_forbidden"})
		}
	}
	return found
}

func fernErrors(text string) []complaint {
	var found []complaint
	for _, match := range fernLine.FindAllStringSubmatch(text, maxComplaints) {
		path := splitPath(strings.ReplaceAll(match[1], "->", " ") + " " + match[2])
		found = append(found, complaint{path: path, wants: expecting(match[3])})
	}
	return found
}

func validatorLines(text string) []complaint {
	var found []complaint
	for _, match := range pathAfter.FindAllStringSubmatch(text, maxComplaints) {
		found = append(found, complaint{path: splitPath(match[2]), wants: wantedBy(match[1])})
	}
	if len(found) == 0 {
		for _, match := range pathBefore.FindAllStringSubmatch(text, maxComplaints) {
			// A validator expects a type or a value. "Saving failed: Expected 1 row" is a sentence.
			wants := wantedBy(match[2])
			isSentence := wants == nil && strings.HasPrefix(match[2], "Expected")
			if !isSentence && !strings.HasSuffix(strings.ToLower(match[1]), "error") {
				found = append(found, complaint{path: splitPath(match[1]), wants: wants})
			}
		}
	}
	for _, match := range ajvLine.FindAllStringSubmatch(text, maxComplaints) {
		c := complaint{path: splitPath(match[1]), wants: wantedBy(match[2])}
		if property := requiredProperty.FindStringSubmatch(match[2]); property != nil {
			c.path = append(c.path, property[1])
		} else if c.wants == nil {
			continue
		}
		found = append(found, c)
	}
	for _, match := range goMismatch.FindAllStringSubmatch(text, maxComplaints) {
		c := complaint{path: splitPath(match[2]), wants: expecting(match[3])}
		if c.wants == nil { // a named type
			c.wants = keywords{"type": cmp.Or(map[string]string{"object": "array"}[match[1]], "object")}
		}
		if len(c.path) > 0 {
			c.place = ending // it leaves out the indexes of arrays
		}
		found = append(found, c)
	}
	for _, match := range missingField.FindAllStringSubmatch(text, maxComplaints) {
		found = append(found, complaint{path: []string{match[1] + match[2] + match[3]}, place: ending})
	}
	return found
}

var (
	readOfNothing = regexp.MustCompile(`Cannot (?:read properties of \w+ \(reading '([^']+)'\)|read property '([^']+)' of|use 'in' operator to search for '([^']+)')`)
	destructured  = regexp.MustCompile(`Cannot destructure property '([^']+)' of '([^']*)'`)
	notAFunction  = regexp.MustCompile(`([\w$.?\[\]]*)(?: (?:\|\||\?\?) \S+\))?\.(\w+) is not a function`)
	notIterable   = regexp.MustCompile(`([\w$.?\[\]]*)\)? is not (?:async )?iterable`)
	keyError      = regexp.MustCompile(`(?m)KeyError(?:: |\()['"]([^'"]+)['"]|(?:^|: )'([\w$-]+)'$`)
	noAttribute   = regexp.MustCompile(`'\w+' object has no attribute '(\w+)'`)
	saidMissing   = regexp.MustCompile("(?i)\\b(?:no|missing(?: required)?(?: field| property| key)?:?|without(?: an?)?|(?:not|n't) (?:contain|include|return|have)(?: an?y?)?) [\"'`]?([a-z][\\w.]*\\w(?: id| url)?)|([a-z][\\w.]*)[\"'`]? (?:field |property |key )?(?:is |was )?(?:missing|not found in|not returned)")

	// unnamedErrors tell what was wanted, but not of which value.
	unnamedErrors = []struct {
		says  *regexp.Regexp
		wants keywords
	}{
		{regexp.MustCompile(`Invalid time value|Invalid isoformat|parsing time `), expecting("datetime")},
		{regexp.MustCompile(`Invalid URL|Failed to parse URL|Only absolute URLs|No scheme supplied|unsupported protocol scheme`), expecting("url")},
		{regexp.MustCompile(`convert undefined or null to object|Cannot create property|` +
			`(string|list) indices must be integers|object is not subscriptable`), expecting("object")},
		{regexp.MustCompile(`KeyError: 0|unhashable type: 'slice'|string indices must be integers|has no len\(\)|\bArray<|(?i:not an array|expected (an? )?(array|list))`), expecting("array")},
		{regexp.MustCompile(`must be of type string|expected str`), expecting("string")},
		{regexp.MustCompile(`unsupported operand|Unknown format code|unsupported format string`), expecting("number")},
	}

	methodsOf = map[string][]string{
		"array": strings.Fields("length map forEach filter find findIndex some every reduce flatMap flat join sort slice concat push at reverse append extend"),
		"string": strings.Fields(`toLowerCase toUpperCase trim split replace replaceAll substring substr startsWith endsWith includes indexOf
			match charAt padEnd padStart localeCompare toString lower upper strip startswith endswith encode`),
		"number": strings.Fields("toFixed toLocaleString toPrecision"),
	}
)

// ownerOf returns the type that has a method or property.
func ownerOf(property string) keywords {
	for kind, methods := range methodsOf {
		if slices.Contains(methods, property) {
			return keywords{"type": kind}
		}
	}
	if property == "0" {
		return keywords{"type": "array", "minItems": json.Number("1"), "items": keywords{"type": "object"}}
	}
	return keywords{"type": "object"}
}

// runtimeErrors reads the exceptions of JavaScript and Python.
func runtimeErrors(text string) []complaint {
	if match := readOfNothing.FindStringSubmatch(text); match != nil {
		property := match[1] + match[2] + match[3]
		return []complaint{{place: unnamed, wants: ownerOf(property), read: property}}
	}
	if match := destructured.FindStringSubmatch(text); match != nil {
		return []complaint{
			{path: splitPath(match[2]), place: ending, wants: expecting("object"), read: match[1]},
			{place: unnamed, wants: expecting("object"), read: match[1]},
		}
	}
	if match := notAFunction.FindStringSubmatch(text); match != nil {
		wants := ownerOf(match[2])
		return []complaint{{path: splitPath(match[1]), place: ending, wants: wants}, {place: unnamed, wants: wants}}
	}
	if match := notIterable.FindStringSubmatch(text); match != nil {
		wants := expecting("array")
		return []complaint{{path: splitPath(match[1]), place: ending, wants: wants}, {place: unnamed, wants: wants}}
	}
	if match := keyError.FindStringSubmatch(text); match != nil {
		return []complaint{{path: []string{match[1] + match[2]}, place: ending}}
	}
	if match := noAttribute.FindStringSubmatch(text); match != nil {
		return []complaint{{place: unnamed, wants: ownerOf(match[1])}, {place: unnamed, wants: expecting("array")}}
	}
	var found []complaint
	for _, known := range unnamedErrors {
		if known.says.MatchString(text) {
			found = append(found, complaint{place: unnamed, wants: known.wants})
		}
	}
	for _, match := range saidMissing.FindAllStringSubmatch(text, 2) {
		name := match[1] + match[2]
		if first, second, two := strings.Cut(strings.ToLower(name), " "); two {
			found = append(found, complaint{path: []string{first + capitalized(second)}, place: ending})
			name = first + "_" + second
		}
		found = append(found, complaint{path: splitPath(name), place: ending})
	}
	return found
}
