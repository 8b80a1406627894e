package learn

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// maxNamed is how many of the arguments that an error names are varied.
const maxNamed = 3

var (
	wantsFile      = regexp.MustCompile(`(?i)ENOENT|no such file|file (was )?not found|not exist|absolute|EISDIR|local (file|path)`)
	wantsDirectory = regexp.MustCompile(`(?i)ENOTDIR|\b(directory|folder)\b`)
	// formatWords lead from a word in an error to the format that it asks for.
	formatWords = []struct {
		says   *regexp.Regexp
		format string
	}{
		{regexp.MustCompile(`(?i)\bur[li]\b`), "uri"},
		{regexp.MustCompile(`(?i)\b[ug]uid\b`), "uuid"},
		{regexp.MustCompile(`(?i)\bjson\b`), "json"},
		{regexp.MustCompile(`(?i)\be-?mail\b`), "email"},
		{regexp.MustCompile(`(?i)\b(date|time|iso)\b`), "date-time"},
		{regexp.MustCompile(`(?i)\bdate\b`), "date"},
		{regexp.MustCompile(`(?i)timestamp`), "unix"},
		{regexp.MustCompile(`(?i)\b(numeric|number|integer|digits|NaN)\b`), "digits"},
		{regexp.MustCompile(`(?i)\bphone\b`), "phone"},
		{regexp.MustCompile(`(?i)\b(domain|hostname)\b`), "hostname"},
		{regexp.MustCompile(`(?i)base64`), "base64"},
		{regexp.MustCompile(`(?i)\b(sql|select)\b`), "sql"},
		{regexp.MustCompile(`(?i)graphql|syntax error`), "graphql"},
	}
)

// otherArguments changes the arguments as the error asks, and then in the ways that often help.
func (s *search) otherArguments(at *step) iter.Seq[candidate] {
	a := s.arguments
	var sets []any
	named := a.namedIn(at.text)
	if !at.reached() {
		sets = append(sets, a.mended(at))
	}
	current := decodeObject(at.arguments)
	all := a.generate(sample.Options{Optional: true})

	// "Give either a or b" is met by one of them, "a and b are required" by all, "not both" by fewer.
	absent := slices.DeleteFunc(slices.Clone(named), func(name string) bool { return current[name] != nil || all[name] == nil })
	together := decodeObject(at.arguments)
	for _, name := range absent {
		together[name] = all[name]
	}
	for _, name := range absent[:min(len(absent), maxNamed)] {
		sets = append(sets, sample.Set(decodeObject(at.arguments), []string{name}, all[name]))
	}
	sets = append(sets, together)
	sets = append(sets, a.nested(at, all)...)
	asked := len(sets)
	fuller := decodeObject(a.fuller(at.arguments))
	if len(named) == 0 { // that helps more often than rewording one at random
		sets = append(sets, fuller)
	}
	if !at.reached() || len(named) > 0 {
		sets = append(sets, a.reworded(at, named)...)
	}
	for _, name := range named[:min(len(named), maxNamed)] {
		if _, required := a.generate(sample.Options{})[name]; !required {
			without := decodeObject(at.arguments)
			delete(without, name)
			sets = append(sets, without)
		}
	}

	return func(yield func(candidate) bool) {
		with := func(set any, asked bool) candidate {
			return candidate{arguments: a.encode(set), replies: at.replies, recent: at.recent, asked: asked}
		}
		offer := func(set any) bool { return yield(with(set, false)) }
		for i, set := range sets {
			if !yield(with(set, i < asked && !at.reached())) {
				return
			}
		}
		if !offer(fuller) {
			return
		}
		ends := func(set any) bool { return !offer(set) }
		if !at.reached() && s.once("one id") && slices.ContainsFunc(a.withOneID(at, all), ends) {
			return
		}
		if !at.reached() && s.once("alternatives") {
			_ = offer(a.generate(sample.Options{Branch: 1})) && offer(a.generate(sample.Options{Branch: 2}))
		}
	}
}

// isQuotedButUnsent reports whether an error quotes a URL argument that no request used, which was then refused.
func (a *arguments) isQuotedButUnsent(at *step) bool {
	for _, value := range decodeObject(at.arguments) {
		text, _ := value.(string)
		address, isURL := strings.CutPrefix(text, "https://")
		used := func(e history.Exchange) bool { return strings.Contains(e.URL+e.Body, address) }
		if isURL && strings.Contains(at.text, text) && !slices.ContainsFunc(at.exchanges, used) {
			return true
		}
	}
	return false
}

// withOneID adds each optional id by itself, for a tool that needs exactly one of them and does not say so.
func (a *arguments) withOneID(at *step, all map[string]any) []any {
	var sets []any
	for _, name := range a.schema.Properties() {
		current := decodeObject(at.arguments)
		if sample.IsIdentifier(name) && current[name] == nil && all[name] != nil && len(sets) < maxNamed {
			sets = append(sets, sample.Set(current, []string{name}, all[name]))
		}
	}
	return sets
}

// mended applies what a validator said. Where the published schema is empty, that is all there is to go by.
func (a *arguments) mended(at *step) any {
	var root any = decodeObject(at.arguments)
	for _, c := range merged(complaints(at.text)) {
		path := c.path
		if c.place == ending && len(path) > 0 {
			path = path[len(path)-1:]
			if found := fieldsNamed(root, path[0]); len(found) > 0 {
				path = found[0]
			} else if len(a.schema.Properties()) > 0 && !slices.Contains(a.schema.Properties(), path[0]) {
				continue
			}
		}
		_, present := sample.Get(root, path)
		switch {
		case len(path) == 0 || present && len(c.wants) == 0 && !c.forbidden:
		case c.forbidden:
			sample.Delete(root, path)
		default:
			root = sample.Set(root, path, a.schema.At(path).With(c.wants).Value(sample.NameAt(path), a.options))
		}
	}
	return root
}

// nested adds each field that an error names to the objects in the arguments that lack it. Some tools take all in one
// object, or in a list of them.
func (a *arguments) nested(at *step, all map[string]any) []any {
	var sets []any
	for _, outer := range objectsIn(all) {
		if len(outer) == 0 {
			continue
		}
		for _, name := range mentioned(a.schema.At(outer).Properties(), at.text) {
			current, path := decodeObject(at.arguments), under(outer, name)
			_, present := sample.Get(current, path)
			if value, made := sample.Get(all, path); made && !present && len(sets) < maxNamed {
				required := a.schema.At(outer).Value(sample.NameAt(outer), a.options)
				sets = append(sets, addMissing(addMissing(current, outer, required), path, value))
			}
		}
	}
	return sets
}

// namedIn lists the top-level arguments that a text mentions, in its order.
func (a *arguments) namedIn(text string) []string { return mentioned(a.schema.Properties(), text) }

func mentioned(names []string, text string) []string {
	if len(names) == 0 {
		return nil
	}
	said := " " + strings.Join(sample.Words(text[:min(len(text), 2000)]), " ") + " "
	position := func(name string) int { return strings.Index(said, " "+strings.Join(sample.Words(name), " ")+" ") }
	named := slices.DeleteFunc(names, func(name string) bool { return position(name) < 0 })
	slices.SortStableFunc(named, func(x, y string) int { return position(x) - position(y) })
	return named
}

// reworded gives other values to the strings that the error names, or if it names none, to the first few.
func (a *arguments) reworded(at *step, named []string) []any {
	current := decodeObject(at.arguments)
	stringsIn := func(names []string) (paths [][]string) {
		for _, name := range names {
			for _, inner := range pathsTo(current[name], func(_ []string, value any) bool { return sample.KindOf(value) == "string" }) {
				if path := under([]string{name}, inner...); !a.schema.At(path).IsConstant() {
					paths = append(paths, path)
				}
			}
		}
		return paths[:min(len(paths), maxNamed)]
	}
	paths := stringsIn(named)
	if len(paths) == 0 {
		paths = stringsIn(a.schema.Properties())
	}
	var sets []any
	for _, path := range paths {
		for _, value := range a.valuesFor(path, at.text) {
			sets = append(sets, sample.Set(decodeObject(at.arguments), path, value))
		}
	}
	return sets
}

func (a *arguments) valuesFor(path []string, complaint string) []any {
	schema, seed := a.schema.At(path), a.options.Seed
	if enum := schema.Enum(); len(enum) > 0 {
		return enum[:min(len(enum), 4)]
	}
	description := schema.Description() + "\n" + a.schema.Property(path[0]).Description()
	var values []string
	file := sample.LocalFile(sample.NameAt(path) + " " + description + " " + complaint)
	if strings.Contains(complaint+description, "file:") {
		values = append(values, "file://"+file)
	}
	if wantsFile.MatchString(complaint) {
		values = append(values, file)
	}
	if wantsDirectory.MatchString(complaint) {
		values = append(values, sample.Directory)
	}
	values = slices.Concat(values, sample.Suggested(complaint, seed), sample.Suggested(description, seed))
	for _, known := range formatWords {
		if known.says.MatchString(complaint) {
			text, _ := sample.Formatted(known.format, seed)
			values = append(values, text)
		}
	}
	if sample.IsIdentifier(sample.NameAt(path)) { // an error seldom says which form an id must have
		for _, format := range []string{"digits", "uuid"} {
			text, _ := sample.Formatted(format, seed)
			values = append(values, text)
		}
	}
	var all []any
	for _, value := range distinct(values) {
		if !slices.Contains(a.schema.Properties(), value) && !strings.Contains(value, "<secret:") {
			all = append(all, value)
		}
	}
	return all
}
