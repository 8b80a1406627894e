package sample

import (
	"regexp"
	"strings"
	"sync"
)

// These match names in snake case.
var (
	booleanName = regexp.MustCompile(`^(is|has|can|should|allow|include)_|(^|_)(ok|success|succeeded|done|ready|valid|enabled|disabled|active|archived|deleted|private|public|verified|locked|draft|truncated|more)$`)
	numberName  = regexp.MustCompile(`^(num|total)_|(^|_)(count|total|size|number|amount|price|cost|balance|credits|limit|offset|page|index|position|priority|score|rating|progress|percent|percentage|duration|seconds|minutes|ms|width|height|length|quantity|estimate|lat|latitude|lon|lng|longitude|year|expires_in)$`)
	objectName  = regexp.MustCompile(`(^|_)(data|meta|metadata|properties|attributes|settings|options|config|params|parameters|headers|info|profile|pagination|paging)$`)
	notPlural   = regexp.MustCompile(`(ss|us|is|as|os|ms|ts_|_ts|^ts|^sys|news|series|dns|https)$`)

	goodNews     = regexp.MustCompile(`(^|_)(ok|success|successful|succeeded|done|ready|valid|complete|completed|finished|active|enabled|verified|authenticated|is_last|last_page)$`)
	badNews      = regexp.MustCompile(`(^|_)(err|errors?|failures?|failed|warnings?|exceptions?)(_|$)`)
	errorName    = regexp.MustCompile(`(^|_)(err|errors?|failures?|failed|exceptions?|denied|not_found)$|^(error|failure|invalid)_(details?|info|messages?|reasons?|codes?|input)$`)
	consent      = regexp.MustCompile(`(^|_)(confirm|confirmed|confirmation|accept|agree|acknowledge)(_|$)`)
	morePages    = regexp.MustCompile(`^next(_|$)|_next(_|$)|(^|_)(cursor|after|offset|has_more|more|continuation_token|page_token|truncated)$`)
	pageArgument = regexp.MustCompile(`(^|_)(cursor|after|before|page_token|next_token|dry_run)$`)
	remotePlace  = regexp.MustCompile(`^(repo|repository|owner|bucket|branch|project_id|repo_id|repository_id)(_name)?$`)

	identifier = regexp.MustCompile(`(^|_)(id|ids|key|slug|uuid|guid|sid|gid|ref|sha|number|identifier)$`)
	freeText   = regexp.MustCompile(`(^|_)(text|title|body|content|message|description|comment|note|notes|summary|subject|query|q|prompt|input|question|search|term|keyword|keywords|name|label|reason|instructions|payload|domain|host|hostname|target)$`)

	doneWord    = regexp.MustCompile(`(?i)^(\w+_)?(completed?|succeeded|success(ful)?|done|finished|ready|processed|ok)$`)
	failedWord  = regexp.MustCompile(`(?i)fail|error|cancel|abort|expired|reject|denied|invalid|timed?_?out`)
	pendingWord = regexp.MustCompile(`(?i)^(\w+_)?(pending|processing|running|in[_ -]?progress|queued|start(ed|ing))$`)

	wordStart = regexp.MustCompile(`([a-z\d])([A-Z])`)
	// acronymEnd needs two small letters, so that IDs stays one word.
	acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)
	notWord    = regexp.MustCompile(`[^a-z\d]+`)
)

// Words splits a name in any common case into lower-case words.
func Words(name string) []string { return strings.Fields(strings.ReplaceAll(snake(name), "_", " ")) }

// snakes remembers each name, since a reply to a large GraphQL query asks for the same few thousands of times.
var snakes sync.Map

func snake(name string) string {
	if known, found := snakes.Load(name); found {
		return known.(string)
	}
	split := wordStart.ReplaceAllString(acronymEnd.ReplaceAllString(name, "${1}_$2"), "${1}_$2")
	made := strings.Trim(notWord.ReplaceAllString(strings.ToLower(split), "_"), "_")
	snakes.Store(name, made)
	return made
}

// Plural reports whether a name reads as that of a list.
func Plural(name string) bool {
	name = snake(name)
	return strings.HasSuffix(name, "s") && (!notPlural.MatchString(name) || strings.HasSuffix(name, "items") ||
		strings.HasSuffix(name, "eams") || strings.HasSuffix(name, "repos")) || strings.HasSuffix(name, "children")
}

// Singular names an element of the list with this name.
func Singular(name string) string {
	if !Plural(name) {
		return name
	}
	if stem, ok := strings.CutSuffix(name, "ies"); ok {
		return stem + "y"
	}
	return strings.TrimSuffix(name, "s")
}

// MeansMore reports whether a field of a reply, if it is set, says that another page follows.
func MeansMore(name string) bool { return morePages.MatchString(snake(name)) }

// MeansDone reports whether a status says that work ended well.
func MeansDone(status string) bool { return doneWord.MatchString(status) && !MeansFailed(status) }

// MeansFailed reports whether a status says that work ended badly.
func MeansFailed(status string) bool { return failedWord.MatchString(status) }

// NamesError reports whether a field or a type holds an error, as userErrors does and cancelOrder does not.
func NamesError(name string) bool { return errorName.MatchString(snake(name)) }

// MeansPending reports whether a status says that work goes on.
func MeansPending(status string) bool { return pendingWord.MatchString(status) }

// IsIdentifier reports whether a field's name says that it picks one thing.
func IsIdentifier(name string) bool { return identifier.MatchString(snake(name)) }

// IsText reports whether a field of this name and schema takes text of the caller's choosing.
func (s Schema) IsText(name string) bool {
	s = s.flat(0)
	return s.IsOpenString() && s.node["pattern"] == nil && s.node["format"] == nil && freeText.MatchString(snake(name))
}

// IsOpenString reports whether the schema is of a string whose values it does not list.
func (s Schema) IsOpenString() bool {
	s = s.flat(0)
	return s.kind() == "string" && s.node["enum"] == nil && s.node["const"] == nil
}

func kindOfName(name string) string {
	switch name = snake(name); {
	case booleanName.MatchString(name):
		return "boolean"
	case numberName.MatchString(name):
		return "number"
	case objectName.MatchString(name):
		return "object"
	case Plural(name):
		return "array"
	}
	return "string"
}

func (m *maker) numberOfName(f field) float64 {
	switch name := snake(f.name); {
	case name == "offset" || name == "skip" || m.Reply && (MeansMore(name) || name == "code" || badNews.MatchString(name)):
		return 0
	case m.Reply && (name == "status" || name == "status_code"):
		return 200
	case m.Reply && name == "progress":
		return 100
	case name == "expires_in" || name == "ttl":
		return 3600
	case name == "year":
		return 2024
	case identifier.MatchString(name):
		return float64(serial(m.Seed, f.index))
	case formatOfName(name) == "date-time" && m.Reply:
		return float64(moment(name).Unix())
	}
	return float64(1 + f.index)
}
