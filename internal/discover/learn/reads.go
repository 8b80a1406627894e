package learn

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
)

// This file works out the shape of a value from the code that reads it. It matches common JavaScript idioms in a
// short stretch of text and does not parse the language, so each result is a guess that the search must try.

const (
	// maxCallDepth is how many calls deep a value is followed into the functions that it is passed to.
	maxCallDepth = 2
	// maxFollowed bounds the functions that one scan looks up.
	maxFollowed = 24
	// surrounding is how much text on each side of an expression can tell how it is used.
	surrounding = 160
)

var (
	memberChain = regexp.MustCompile(`\.*[A-Za-z_$][\w$]*(?:\s*\??\.[A-Za-z_$][\w$]*|(?:\?\.)?\[(?:\d|"[\w@.:-]+"|'[\w@.:-]+')\])*`)
	chainStep   = regexp.MustCompile(`"[^"']+"|'[^"']+'|[\w$]+`)

	// These match the text before an expression.
	assignedTo  = regexp.MustCompile(`(?:^|[^.\w$])([\w$]+|\{[^{}]*\})\s*=\s*\(?(await\s+)?\(?$`)
	loopedBy    = regexp.MustCompile(`for\s*(?:await\s*)?\(?(?:const |let |var )?\s*([\w$]+|\{[^{}]*\})\s*(?:of|in) \(?$`)
	afterScheme = regexp.MustCompile(`://(?:["']\s*\+\s*|\$\{)$`)
	passedTo    = regexp.MustCompile(`([\w$.]+)\($`)

	// These match the text after it.
	callback       = regexp.MustCompile(`^\(\s*(?:async\s*)?(?:function\s*)?\(?([\w$]+|\{[^{}]*\})(\)\s*(?:=>|\{))?(\)?)`)
	orEmptyList    = regexp.MustCompile(`^\s*(?:\|\||\?\?)\s*\[\]`)
	equalsVariable = regexp.MustCompile(`^(?:\(\))?\s*===?\s*[A-Za-z_$][\w$]*`)
	comparedWith   = regexp.MustCompile(`^\s*([!=])==?\s*(-?\d+\b|true\b|"[^"\n]+"|'[^'\n]+')`)

	firstParameter = regexp.MustCompile(`^[^(]*\(\s*([\w$]+|\{[^{}]*\})`)

	// elementMethods pass each element of a list to a callback, and sameElements return a list of the same elements.
	elementMethods = strings.Fields("map forEach filter find findIndex some every flatMap sort")
	sameElements   = strings.Fields("filter sort slice reverse concat")
)

// shape is what some code expects of a value.
type shape struct {
	fields  map[string]*shape
	element *shape
	// wants holds the type that a method or a function needs the value to have.
	wants keywords
	// literal is a constant that the code compares the value with, and insisted says that it tests for any other.
	literal  any
	insisted bool
	// sought says that the code compares the value with a variable, as it does to find an element in a list.
	sought bool
}

func (v *shape) field(name string) *shape {
	if name[0] >= '0' && name[0] <= '9' {
		return v.elements()
	}
	if v.fields == nil {
		v.fields = map[string]*shape{}
	}
	if v.fields[name] == nil {
		v.fields[name] = &shape{}
	}
	return v.fields[name]
}

func (v *shape) elements() *shape {
	if v.element == nil {
		v.element = &shape{}
	}
	return v.element
}

// origin is a value that the code gets from a call or as a parameter, and so may be a reply or a part of one.
type origin struct {
	*shape
	// awaited says that it is the result of a promise, and decoded that the code calls its json method.
	awaited, decoded bool
	// reads are the offsets at which the code uses the value or a part of it.
	reads []int
}

// binding is the part of an origin that a variable holds.
type binding struct {
	*shape
	from *origin
}

// scan follows the variables through one stretch of code.
type scan struct {
	variables map[string]binding
	origins   []*origin
	// lastList is the list to which a method applies if it follows a bracket, as map does in filter(f).map(g).
	lastList binding
	// function returns the code of a named function from its name on, or "".
	function func(name string) string
	depth    int
	followed *int
}

// originsIn returns the values that code reads, in the order in which it first uses them.
func originsIn(code string, function func(name string) string) []*origin {
	s := scan{variables: map[string]binding{}, function: function, followed: new(int)}
	s.read(code)
	return s.origins
}

func (s *scan) read(code string) {
	for _, span := range memberChain.FindAllStringIndex(code, -1) {
		chain := strings.TrimPrefix(code[span[0]:span[1]], "...")
		before, after := code[max(0, span[0]-surrounding):span[0]], code[span[1]:min(len(code), span[1]+surrounding)]
		steps := chainStep.FindAllString(chain, sample.MaxDepth)
		value, known := s.variables[steps[0]]
		switch {
		case chain[0] == '.':
			if s.lastList.shape != nil && slices.Contains(elementMethods, steps[0]) {
				s.call(s.lastList, steps[0], after)
			}
			continue
		case len(steps) == 1 && strings.HasPrefix(after, "("), !known && len(steps) == 1:
			if strings.HasPrefix(after, "(") {
				s.assign(before, binding{})
			}
			continue
		case !known:
			value = s.newOrigin(false)
			s.variables[steps[0]] = value
		}
		value.from.reads = append(value.from.reads, span[0])
		s.use(value, steps[1:], before, after)
	}
}

func (s *scan) newOrigin(awaited bool) binding {
	from := &origin{shape: &shape{}, awaited: awaited}
	s.origins = append(s.origins, from)
	return binding{from.shape, from}
}

// use records one expression: a variable, the fields that follow it, and what is done with the last of them.
func (s *scan) use(value binding, steps []string, before, after string) {
	method := ""
	if last := len(steps) - 1; last >= 0 && (strings.HasPrefix(after, "(") || steps[last] == "length") {
		steps, method = steps[:last], steps[last]
	}
	for _, step := range steps {
		value.shape = value.field(strings.Trim(step, `"'`))
	}
	if match := equalsVariable.FindString(after); match != "" && method != "length" {
		value.sought = value.sought || !slices.Contains([]string{"undefined", "null", "true", "false"}, strings.Trim(match, "()= "))
	}
	if method != "" {
		s.assign(before, s.call(value, method, after))
		return
	}
	if orEmptyList.MatchString(after) {
		s.lastList, value.wants = value, keywords{"type": "array"}
	}
	if afterScheme.MatchString(before) {
		value.wants = keywords{"type": "string", "format": "hostname"}
	}
	if match := comparedWith.FindStringSubmatch(after); match != nil {
		value.compare(strings.Trim(match[2], `"'`), match[2][0] == '"' || match[2][0] == '\'', match[1] == "!", before)
		return
	}
	if match := loopedBy.FindStringSubmatch(before); match != nil {
		s.bind(match[1], binding{value.elements(), value.from})
	} else if match := passedTo.FindStringSubmatch(before); match != nil {
		s.pass(value, match[1])
	} else {
		s.assign(before, value)
	}
}

// compare keeps the first constant that could stand for a healthy reply.
func (v *shape) compare(text string, quoted, insisted bool, before string) {
	switch {
	case strings.HasSuffix(before, "typeof "):
		v.wants = expecting(text)
	case v.literal != nil || sample.MeansFailed(text) || sample.MeansPending(text):
	case quoted:
		v.literal, v.insisted = text, insisted
	case text == "true":
		v.literal, v.insisted = true, insisted
	case insisted || text == "0" || text == "200": // other numbers are tested for because they are errors
		v.literal, v.insisted = json.Number(text), insisted
	}
}

// call records a method call. It returns the result if that is a part of the same value.
func (s *scan) call(value binding, method, after string) binding {
	value.from.decoded = value.from.decoded || method == "json" && value.shape == value.from.shape
	wants := ownerOf(method)
	if wants["type"] != "object" && method != "toString" && (value.wants == nil || wants["type"] == "string") {
		value.wants = wants
	}
	if wants["type"] != "array" {
		return binding{}
	}
	s.lastList = value
	element := binding{value.elements(), value.from}
	if match := callback.FindStringSubmatch(after); match != nil && slices.Contains(elementMethods, method) {
		if match[3] != "" {
			s.pass(element, match[1])
		} else {
			s.bind(match[1], element)
		}
	}
	switch {
	case method == "find" || method == "at":
		return element
	case slices.Contains(sameElements, method):
		return value
	}
	return binding{}
}

// assign binds the variable that an expression is assigned to, if there is one. An unknown value is a new origin.
func (s *scan) assign(before string, value binding) {
	if !strings.Contains(before[max(0, len(before)-len("= (await (")):], "=") {
		return
	}
	if match := assignedTo.FindStringSubmatch(before); match != nil {
		if value.shape == nil {
			value = s.newOrigin(match[2] != "")
		}
		s.bind(match[1], value)
	}
}

// bind takes a variable's name, or a pattern such as {id, owner: user}.
func (s *scan) bind(target string, value binding) {
	if !strings.HasPrefix(target, "{") {
		s.variables[target] = value
		return
	}
	for _, part := range strings.Split(target, ",") {
		part, _, _ = strings.Cut(part, "=")
		if names := chainStep.FindAllString(part, 2); len(names) > 0 && !strings.Contains(part, "...") {
			s.variables[names[len(names)-1]] = binding{value.field(strings.Trim(names[0], `"'`)), value.from}
		}
	}
}

// pass follows a value into the function that gets it as its first argument.
func (s *scan) pass(value binding, callee string) {
	switch callee {
	case "Array.isArray":
		value.elements()
	case "Object.keys", "Object.values", "Object.entries":
		value.wants = expecting("object")
	case "Date":
		value.wants = expecting("datetime")
	case "URL", "fetch":
		value.wants = expecting("url")
	case "JSON.parse":
		value.wants = keywords{"type": "string", "format": "json"}
	case "if", "while", "switch", "JSON.stringify", "String", "Number":
	default:
		if s.depth == maxCallDepth || *s.followed == maxFollowed {
			return
		}
		*s.followed++
		code := s.function(callee[strings.LastIndexByte(callee, '.')+1:])
		if match := firstParameter.FindStringSubmatch(code); match != nil {
			inner := scan{variables: map[string]binding{}, function: s.function, depth: s.depth + 1, followed: s.followed}
			inner.bind(match[1], binding{value.shape, &origin{}})
			inner.read(code[len(match[0]):])
		}
	}
}
