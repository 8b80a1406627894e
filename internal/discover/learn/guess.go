package learn

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
)

const (
	// maxGuessed keeps a reply small enough for a History to store it whole.
	maxGuessed   = 240
	maxOwnNames  = 48
	maxObjects   = 6
	maxGuessSize = 14 << 10
)

// usualNames are fields that APIs commonly have, by the type of their value.
var usualNames = map[string][]string{
	"array": strings.Fields(`data results items value values records entries elements list rows hits objects nodes edges result content
		documents resources members tags labels children files output outputs choices messages matches links fields columns`),
	"object": strings.Fields(`data result meta metadata user owner author attributes properties fields links _links pagination paging
		page_info pageInfo response body item record content info details profile account settings stats usage summary input output
		outputs source location type config options extra address geometry state creator project team assignee value results items`),
	"string": strings.Fields(`title description text content message type state url key slug email value body summary path kind label
		username code version created_at createdAt updated_at updatedAt date timestamp data result`),
	"number":    strings.Fields("count total amount price value balance score size duration cost credits rating views total_count totalCount"),
	"date-time": strings.Fields("created_at createdAt updated_at updatedAt created updated date time timestamp expires_at expiresAt start end"),
	"uri":       strings.Fields("url uri href link upload_url uploadUrl download_url downloadUrl signed_url signedUrl file_url fileUrl location result_url polling_url status_url"),
}

var fieldLike = regexp.MustCompile(`[A-Za-z][A-Za-z_-]{2,30}`)

// guess is a set of fields added to a reply, one of which may be the one that an error did not name.
type guess struct {
	from   *step
	reply  suspect
	fields []guessedField
}

type guessedField struct {
	path  []string
	value any
}

func (g guess) candidate() candidate {
	body := g.reply.body()
	var names []string
	for _, field := range g.fields {
		body = addMissing(body, field.path, field.value)
		names = append(names, sample.NameAt(field.path))
		if inner, ok := field.value.(map[string]any); ok {
			for name := range inner { // at most one
				names = append(names, name)
			}
		}
	}
	c := g.from.answering(g.reply, body, names[:min(len(names), 2)]...)
	c.guess = &g
	return c
}

// candidates is empty if there is no field to add.
func (g guess) candidates() []candidate {
	if len(g.fields) == 0 {
		return nil
	}
	return []candidate{g.candidate()}
}

// guessing adds, to each object of a reply, every name that the missing value might have.
func (s *search) guessing(at *step, r suspect, c complaint) []candidate {
	kind, _ := c.wants["type"].(string)
	if format, ok := c.wants["format"].(string); ok {
		kind = format
	}
	lists := [][]string{slices.Concat(s.ownNames(r.route.String(), kind == "array"), usualNames[kind], s.describedNames())}
	if c.read != "" {
		// Few fields have a property such as "version", so the code's are the best guess. Many have a method such as "map".
		owners := s.in.Source.owners(r.route.Host, c.read)
		if lists = slices.AppendSeq(lists, slices.Chunk(owners[:min(len(owners), 2*maxGuessed)], maxGuessed)); kind == "object" {
			lists = slices.Insert(lists, 0, owners[:min(len(owners), maxNamed)])
		}
	}
	var candidates []candidate
	for _, names := range lists {
		candidates = append(candidates, s.guessAmong(names, at, r, c).candidates()...)
	}
	return candidates
}

func (s *search) guessAmong(names []string, at *step, r suspect, c complaint) guess {
	body := r.body()
	g, size := guess{from: at, reply: r}, len(r.text)
	for _, object := range at.likelyObjects(body) {
		for i, name := range names {
			path := under(object, name)
			if _, present := sample.Get(body, path); present || slices.Index(names, name) < i || sample.NamesError(name) || sample.MeansMore(name) {
				continue
			}
			field := guessedField{path, s.wanted(name, c)}
			if size += len(name) + len(sample.Encode(field.value)) + 4; size < maxGuessSize && len(g.fields) < maxGuessed {
				g.fields = append(g.fields, field)
			}
		}
	}
	return g
}

// likelyObjects lists the objects of a body that a missing field may belong to: those added last, which are where
// the server has got to, and then the outermost.
func (at *step) likelyObjects(body any) [][]string {
	order := func(path []string) int {
		if slices.ContainsFunc(path[max(0, len(path)-2):], func(step string) bool { return slices.Contains(at.recent, step) }) {
			return len(path) - sample.MaxValues
		}
		return len(path)
	}
	objects := objectsIn(body)
	slices.SortStableFunc(objects, func(a, b []string) int { return order(a) - order(b) })
	if len(objects) > maxObjects {
		objects = append(objects[:maxObjects], nil) // the root stays in
	}
	return objects
}

// ownNames are those that the route and the tool suggest: GET /dns-records may well answer with dns_records.
func (s *search) ownNames(route string, plural bool) []string {
	_, path, _ := strings.Cut(route, "/")
	sources := fieldLike.FindAllString(path, -1)
	slices.Reverse(sources)
	var names []string
	for _, source := range append(sources, s.in.Tool.Name) {
		words := sample.Words(source)
		for i := range words {
			for _, part := range [][]string{words[i:], words[i : i+1]} {
				for _, name := range spellings(part) {
					if names = append(names, name); plural && !sample.Plural(name) {
						names = append(names, name+"s")
					} else if !plural {
						names = append(names, sample.Singular(name))
					}
				}
			}
		}
	}
	names = append(distinct(names), sample.Parse(s.in.Tool.OutputSchema).Properties()...)
	return names[:min(len(names), maxOwnNames)]
}

// describedNames are the tool's arguments and the words of its description, which often says what it returns.
func (s *search) describedNames() []string {
	names := sample.Parse(s.in.Tool.InputSchema).Properties()
	for _, word := range fieldLike.FindAllString(s.in.Tool.Description, 4*maxOwnNames) {
		if len(word) > 3 {
			names = append(names, strings.ToLower(word[:1])+word[1:])
		}
	}
	names = distinct(names)
	return names[:min(len(names), maxOwnNames)]
}

// spellings joins words in snake case and in camel case.
func spellings(words []string) []string {
	return slices.Compact([]string{strings.Join(words, "_"), camelCase(words)})
}

func camelCase(words []string) string {
	camel := words[0]
	for _, word := range words[1:] {
		camel += capitalized(word)
	}
	return camel
}

func distinct[T comparable](names []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(names, func(name T) bool {
		again := seen[name]
		seen[name] = true
		return again
	})
}

// narrow halves a guess that got the server further, until the field that did it is known.
// The others must go, because the next error may need one of their names with another type.
// A search at start-up has too few tries for that.
func (s *search) narrow(at *step) *step {
	for s.arguments != nil && at.guess != nil && len(at.guess.fields) > 1 {
		g := *at.guess
		half := len(g.fields) / 2
		var found *step
		for _, fields := range [][]guessedField{g.fields[:half], g.fields[half:]} {
			next := s.try(guess{g.from, g.reply, fields}.candidate())
			if next != nil && !next.repeats(g.from) {
				found = next
				break
			}
		}
		if found == nil {
			return at
		}
		if at = found; at.good {
			break
		}
	}
	return at
}
