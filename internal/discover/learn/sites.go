package learn

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
)

// This file finds the places in a server's code that handle one reply.

const (
	// maxSites is how many places are read for one text.
	maxSites = 3
	// lookBack and lookAhead are how much code is read before and after a place.
	lookBack  = 1500
	lookAhead = 4000
	// minPhrase is the number of words from which a text is unlikely to be in the code by chance.
	minPhrase = 3
)

var (
	phrase = regexp.MustCompile(`[\pL][\pL ,-]+\pL`)
	// definition matches what follows the name of a function or method where it is defined, up to its body.
	definition = regexp.MustCompile(`^(?:\([^()]*\)|\s*[=:]\s*(?:async\s*)?(?:function\s*)?\([^()]*\)(?:\s*=>)?)\s*\(?\{`)
	// asyncFunction matches the start of a function that may make a request.
	asyncFunction = regexp.MustCompile(`async (?:function )?([\w$]+)\(|([\w$]+)\s*[=:]\s*async\b`)
)

// site is a place in a file.
type site struct {
	file []byte
	at   int
}

func (p site) before() string { return string(p.file[max(0, p.at-lookBack):p.at]) }
func (p site) after() string  { return string(p.file[p.at:min(len(p.file), p.at+lookAhead)]) }

// atFirstAwait moves past a tool's description and schema, to the statement in which its handler first waits.
func (p site) atFirstAwait() site {
	ahead := p.file[p.at:min(len(p.file), p.at+4*lookAhead)]
	if i := bytes.Index(ahead, []byte("await ")); i > surrounding {
		p.at += i - surrounding
	}
	return p
}

// sitesOf returns the first places at which a text stands as a whole word, and keep accepts what follows it.
func sitesOf(files [][]byte, text string, keep func(after []byte) bool) []site {
	var found []site
	for _, file := range files {
		for from := 0; len(found) < maxSites; {
			i := bytes.Index(file[from:], []byte(text))
			if i < 0 {
				break
			}
			start := from + i
			from = start + len(text)
			insideWord := start > 0 && isNamePart(rune(file[start-1])) && isNamePart(rune(text[0])) || from < len(file) && isNamePart(rune(file[from]))
			if !insideWord && (keep == nil || keep(file[from:min(len(file), from+surrounding)])) {
				found = append(found, site{file, start})
			}
		}
	}
	return found
}

// function returns the code of one of the package's functions from its name on, or "".
func (s *Source) function(name string) string {
	if len(name) < len("get") { // a minifier gives short names to many functions
		return ""
	}
	s.open()
	s.mu.Lock()
	defer s.mu.Unlock()
	code, known := s.functions[name]
	if !known {
		if found := sitesOf(s.code, name, definition.Match); len(found) > 0 {
			code = found[0].after()
			body := len(name) + len(definition.FindString(code[len(name):])) - 1
			code = code[:len(code)-len(afterBlock(code[body:]))]
		}
		s.functions[name] = code
	}
	return code
}

// testedBefore returns the values that the code looks at just before it makes an error message, the nearest first.
func (s *Source) testedBefore(host, message string) []*origin {
	var tested []*origin
	for _, p := range s.sitesOfMessage(host, message) {
		before := p.before()
		lastRead := func(o *origin) int {
			i, _ := slices.BinarySearch(o.reads, len(before))
			return slices.Max(append([]int{-1}, o.reads[:i]...))
		}
		origins := slices.DeleteFunc(originsIn(before+p.after(), s.function), func(o *origin) bool { return lastRead(o) < 0 || !o.mayBeReply() })
		slices.SortStableFunc(origins, func(a, b *origin) int { return lastRead(b) - lastRead(a) })
		for i, o := range origins {
			if i == 0 || o.awaited && i < maxSites {
				tested = append(tested, o)
			}
		}
	}
	return tested
}

// sitesOfMessage looks for the phrases of a message from the last, since callers put their own words before a cause.
// A phrase may end in a value, so its last words are dropped until it is found.
func (s *Source) sitesOfMessage(host, message string) []site {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(message[:min(len(message), maxQuoted)]), "\n")
	var found []site
	for _, text := range slices.Backward(phrase.FindAllString(firstLine, maxSites)) {
		words := strings.Split(text, " ")
		for n := min(len(words), 2*minPhrase); n >= min(minPhrase, max(2, len(words))); n-- {
			if sites := sitesOf(s.codeFor(host), strings.Join(words[:n], " "), nil); len(sites) > 0 {
				found = append(found, sites...)
				break
			}
		}
	}
	return found
}

// awaitedBy returns the values that a tool's code waits for: after a request to a path, in the callers of the function
// that makes that request, and in the tool's handler.
func (s *Source) awaitedBy(tool, path string) []*origin {
	s.open()
	var stretches []string
	segments := slices.DeleteFunc(strings.Split(path, "/"), func(segment string) bool { return segment == "" || segment[0] == '{' })
	if len(segments) > 0 {
		endsPath := func(after []byte) bool { return bytes.IndexAny(after, "\"'`?") == 0 }
		if strings.HasSuffix(path, "}") {
			endsPath = func(after []byte) bool { return bytes.HasPrefix(after, []byte("/$")) }
		}
		for _, request := range sitesOf(s.code, "/"+segments[len(segments)-1], endsPath) {
			before := request.before()
			if all := asyncFunction.FindAllStringSubmatchIndex(before, -1); len(all) > 0 {
				before = before[all[len(all)-1][0]:]
			}
			stretches = append(stretches, before+request.after())
			if name := asyncFunction.FindStringSubmatch(before); name != nil {
				isCall := func(after []byte) bool { return bytes.HasPrefix(after, []byte("(")) && !definition.Match(after) }
				for _, call := range sitesOf(s.code, name[1]+name[2], isCall) {
					line := call.before()
					stretches = append(stretches, line[strings.LastIndexAny(line, ";\n")+1:]+call.after())
				}
			}
		}
	}
	if words := sample.Words(tool); len(words) > 0 {
		var own []string
		for _, p := range sitesOf(s.code, tool, func(after []byte) bool { return bytes.IndexAny(after, "\"'`:") == 0 }) {
			own = append(own, p.atFirstAwait().after())
		}
		for _, name := range [][]string{words, append([]string{"handle"}, words...)} {
			own = append(own, s.function(camelCase(name)))
		}
		stretches = append(own, stretches...)
	}
	var awaited []*origin
	for _, code := range stretches {
		origins := slices.DeleteFunc(originsIn(code, s.function), func(o *origin) bool { return !o.awaited || !o.mayBeReply() })
		awaited = append(awaited, origins[:min(len(origins), 2)]...)
	}
	return awaited
}

// usesOf returns what the code expects of a field, wherever it goes on to read from one of that name.
func (s *Source) usesOf(host, field string) []*origin {
	var uses []*origin
	goesOn := func(after []byte) bool { return bytes.IndexAny(after, ".?[") == 0 }
	for _, p := range sitesOf(s.codeFor(host), "."+field, goesOn) {
		const owner = "reply"
		if found := originsIn(owner+p.after(), s.function); len(found) > 0 && found[0].fields[field] != nil {
			uses = append(uses, &origin{shape: &shape{fields: map[string]*shape{field: found[0].fields[field]}}})
		}
	}
	return uses
}

// mayBeReply leaves out a value of which nothing is read, and the Response of fetch, which only carries a reply.
func (o *origin) mayBeReply() bool {
	isResponse := o.fields["statusText"] != nil && o.fields["data"] == nil || o.decoded
	isList := o.element != nil && (o.awaited || len(o.element.fields) > 0)
	return (len(o.fields) > 0 || isList) && !isResponse
}

// afterBlock returns what follows the block with which code begins, or "" if that is never closed.
func afterBlock(code string) string {
	depth := 0
	var closer byte // of the string or comment that is open
	for i := 0; i < len(code); i++ {
		switch char := code[i]; {
		case closer != 0 && char == '\\':
			i++
		case closer != 0:
			if char == closer {
				closer = 0
			}
		case char == '"' || char == '\'' || char == '`':
			closer = char
		case strings.HasPrefix(code[i:], "// "):
			closer = '\n'
		case char == '{':
			depth++
		case char == '}':
			if depth--; depth == 0 {
				return code[i+1:]
			}
		}
	}
	return ""
}
