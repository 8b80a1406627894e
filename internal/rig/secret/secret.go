// Package secret finds the credentials that a server is given or sends, and masks them in text.
//
// Anything that may be a credential is masked. Only likely and certain credentials count as a leak.
package secret

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpconform/conform/internal/config"
)

// certainty is how sure we are that a value is a credential.
type certainty int

const (
	// possible values are masked, and nothing more.
	possible certainty = iota
	// likely values cause a warning if the server leaks them.
	likely
	// certain values cause a failure if the server leaks them.
	certain
)

type credential struct {
	name, value string
	certainty   certainty
	// labels are words that stood before the value, such as a variable's name or a URL's user.
	labels []string
	// encodings are further forms in which the server was seen to send it.
	encodings []string
	// user marks the name in a login, which may also be a part of the API's addresses.
	user bool
}

// setting is a value that the server is given, with the name of its variable, flag or header.
type setting struct{ name, value string }

// Set holds the credentials of one server. It is safe for concurrent use.
type Set struct {
	secrets, notSecrets []string
	given               []setting

	supplied supplied

	mu sync.Mutex
	// credentials are among the settings. The first fromSettings were known as such before any request.
	credentials  []*credential
	fromSettings int
	needles      atomic.Pointer[[]needle]

	// learned holds the credentials that only requests showed, by value. valuesOf counts them by field.
	learned      map[string]*learnedValue
	learnedNames map[string]bool
	valuesOf     map[string]int
	late         index
}

// Find collects credentials from a server's environment, command, URL and headers.
func Find(server config.Server) *Set {
	s := &Set{
		secrets: server.Secrets, notSecrets: server.NotSecrets,
		learned: map[string]*learnedValue{}, learnedNames: map[string]bool{}, valuesOf: map[string]int{},
	}
	for _, values := range slices.Concat([]map[string]string{server.Variables, server.Env, server.Headers}, server.Users) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			s.given = append(s.given, setting{name, values[name]})
		}
	}
	for _, word := range parseCommand(server.Command) {
		s.given = append(s.given, word.setting)
	}
	s.given = append(s.given, setting{"url", server.URL})
	for _, given := range s.given {
		if isListed(s.notSecrets, given.name) {
			s.Supply(given.value)
		}
	}
	s.given = slices.DeleteFunc(s.given, func(given setting) bool { return isListed(s.notSecrets, given.name) })

	var found []credential
	for _, given := range s.given {
		found = append(found, s.scan(given)...)
	}
	// A value that was given twice takes the name that says most clearly what it is.
	slices.SortStableFunc(found, func(a, b credential) int { return cmp.Compare(b.certainty, a.certainty) })
	for _, c := range found {
		s.add(c)
	}
	s.fromSettings = len(s.credentials)
	s.rebuild()
	return s
}

func isListed(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool {
		return strings.EqualFold(strings.TrimLeft(other, "-"), strings.TrimLeft(name, "-"))
	})
}

// add merges what is known of a value into the set, and reports whether there are new forms to mask.
func (s *Set) add(c credential) bool {
	i := slices.IndexFunc(s.credentials, func(known *credential) bool { return known.value == c.value })
	if i < 0 {
		c.name = s.unusedName(maskName(c.name))
		s.credentials = append(s.credentials, &c)
		return true
	}
	known := s.credentials[i]
	before := len(known.labels) + len(known.encodings)
	wasUser := known.user
	known.certainty, known.user = max(known.certainty, c.certainty), known.user && c.certainty == possible
	known.labels, known.encodings = union(known.labels, c.labels), union(known.encodings, c.encodings)
	return len(known.labels)+len(known.encodings) > before || known.user != wasUser
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// unusedName gives each value a name of its own, since commands and configs take the value from a variable of that name.
func (s *Set) unusedName(base string) string {
	name := base
	isUsed := func(c *credential) bool { return c.name == name }
	for n := 2; s.learnedNames[name] || slices.ContainsFunc(s.credentials, isUsed); n++ {
		name = fmt.Sprint(base, "_", n)
	}
	return name
}

// Names lists, sorted, the credentials that a server must not give away. What is only masked is left out.
// The list can grow with each call of Learn.
func (s *Set) Names() []string { return s.names(func(c certainty) bool { return c >= likely }) }

// PlainWords lists those of Names whose value, such as "password", could appear in a text for another reason.
func (s *Set) PlainWords() []string { return s.names(func(c certainty) bool { return c == likely }) }

func (s *Set) names(keep func(certainty) bool) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for _, c := range s.credentials {
		if isDistinctive(c.value) && keep(s.weight(c)) {
			names = append(names, c.name)
		}
	}
	for _, known := range s.learned {
		if keep(known.certainty) {
			names = append(names, known.name)
		}
	}
	slices.Sort(names)
	return names
}

// weight says how serious a leak of c is. Credentials that are part of c count too, because c's mask hides them.
func (s *Set) weight(c *credential) certainty {
	weight := possible
	for _, part := range s.credentials {
		switch {
		case !isDistinctive(part.value) || !strings.Contains(c.value, part.value):
		case len(part.value) < shortestUnique || plainWord.MatchString(part.value):
			weight = max(weight, min(part.certainty, likely))
		default:
			weight = max(weight, part.certainty)
		}
	}
	return weight
}
