package reply

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

var (
	methodWord = regexp.MustCompile(`^(?i:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|QUERY|\*)$|^[A-Z]{3,}$`)
	addressing = regexp.MustCompile(`^(https?://|\$\{upstream\.url\})`)
	port       = regexp.MustCompile(`:\d+$`)
	wildcard   = regexp.MustCompile(`\*+|\?|\{[^/{}]*\}|<[^/<>]*>|/:\w+`)
)

// MatchRoute reports whether a route pattern covers a route id. A pattern is "METHOD host/path operation", of which
// any part may be left out. In it * stands for any text, {name} and :name for one segment, and an id for any id.
func MatchRoute(pattern string, route history.Route) bool {
	return compile(pattern).matches(routeTarget(route))
}

// target is what a pattern is compared with. In path ids are folded; in sent they are not.
// unnamed is the operation without the name that a GraphQL client gave it.
type target struct{ method, host, path, sent, operation, unnamed string }

func routeTarget(route history.Route) target {
	t := target{method: route.Method, host: route.Host, operation: route.Operation, unnamed: route.Operation}
	if route.IsGraphQL() {
		t.unnamed, _, _ = strings.Cut(route.Operation, "/")
	}
	if route.Path != "" {
		t.path = trimSlash(route.Path)
	}
	t.sent = t.path
	return t
}

func requestTarget(r *mockupstream.Request) target {
	t := routeTarget(history.ParseRoute(r.Route))
	t.sent = trimSlash(r.Path)
	return t
}

func splitAddress(address string) (host, path string) {
	if i := strings.IndexByte(address, '/'); i >= 0 {
		return address[:i], trimSlash(address[i:])
	}
	return address, ""
}

func trimSlash(path string) string { return "/" + strings.Trim(path, "/") }

// pattern holds a glob for each part, or nil where any will do. The nil pattern matches nothing.
type pattern struct {
	method, host, path, folded, operation *regexp.Regexp
	// bare is a lone word, which may be a host, an operation or the end of a path.
	bare *regexp.Regexp
}

func compile(text string) *pattern {
	var p pattern
	words := strings.Fields(text)
	if len(words) > 0 && methodWord.MatchString(words[0]) {
		p.method, words = glob(strings.ToUpper(words[0])), words[1:]
	}
	if len(words) == 0 {
		return &p
	}
	p.operation = glob(strings.Join(words[1:], " "))
	host, path := splitAddress(addressing.ReplaceAllString(words[0], ""))
	host = port.ReplaceAllString(host, "")
	switch {
	case history.Route{Operation: words[0]}.IsGraphQL():
		p.bare = glob(words[0])
		return &p
	case path == "":
		p.bare = glob(host)
		return &p
	case host == "*":
		path = "*" + path
	default:
		p.host = glob(strings.ToLower(host))
	}
	p.path = glob(path)
	p.folded = glob(foldIDs(path))
	return &p
}

// folded marks an id in a pattern. It matches only the {id} of a route, where the wildcard {id} matches any segment.
const folded = "{}"

func foldIDs(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		route := mockupstream.RouteOf(&mockupstream.Request{Path: "/" + segment})
		if extension, isID := strings.CutPrefix(route, "/{id}"); isID && !strings.HasPrefix(segment, "{id}") {
			segments[i] = folded + extension
		}
	}
	return strings.Join(segments, "/")
}

func glob(text string) *regexp.Regexp {
	if text == "" {
		return nil
	}
	text = strings.ToValidUTF8(text, "?")
	var expression strings.Builder
	at := 0
	for _, span := range wildcard.FindAllStringIndex(text, -1) {
		expression.WriteString(regexp.QuoteMeta(text[at:span[0]]))
		switch mark := text[span[0]:span[1]]; {
		case mark == folded:
			expression.WriteString(`\{id\}`)
		case mark[0] == '*':
			expression.WriteString(".*")
		case mark[0] == '?':
			expression.WriteString(".")
		case mark[0] == '/':
			expression.WriteString("/[^/]+")
		default:
			expression.WriteString("[^/]+")
		}
		at = span[1]
	}
	return regexp.MustCompile("(?s)^" + expression.String() + regexp.QuoteMeta(text[at:]) + "$")
}

func allows(glob *regexp.Regexp, text string) bool { return glob == nil || glob.MatchString(text) }

func (p *pattern) matches(t target) bool {
	return p.matchesExactly(t) || p != nil && p.folded != nil && p.matchesAround(t) && p.folded.MatchString(t.path)
}

func (p *pattern) matchesExactly(t target) bool {
	return p != nil && p.matchesAround(t) && (allows(p.path, t.sent) || allows(p.path, t.path))
}

func (p *pattern) matchesAround(t target) bool {
	host := strings.ToLower(t.host)
	last := t.sent[strings.LastIndexByte(t.sent, '/')+1:]
	bare := []string{host, t.operation, t.unnamed, last, host + t.path}
	return allows(p.method, t.method) && allows(p.host, host) &&
		(allows(p.operation, t.operation) || allows(p.operation, t.unnamed)) &&
		slices.ContainsFunc(bare, func(text string) bool { return allows(p.bare, text) })
}
