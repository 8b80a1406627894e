package learn

import (
	"encoding/json"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

var (
	blamesHTTPStatus = regexp.MustCompile(`\b20[01]\b`)
	blamesOutput     = regexp.MustCompile(`(?i)output validation|structured content`)
	blamesStatus     = regexp.MustCompile(`(?i)\bstat(us|e)\b|completed`)
	demandsWord      = regexp.MustCompile(`(?i)\b(?:is not|must be|only)(?: an?| in)? ["']?([a-z_]+)`)
	findsNothing     = regexp.MustCompile(`(?i)not found|\b(no|zero|0)\b|not exist|invalid|available|empty|unknown|` +
		`could ?n.t find|could not find|out of range`)
)

// stockGuess is a reply to try after an error that does not say what it wants.
type stockGuess struct {
	name string
	make func(*search, *step, suspect) []candidate
	// hint matches the errors for which the guess comes first.
	hint *regexp.Regexp
	// anyRoute says that earlier routes get it too, and not only the last. Those that a hint chose always do.
	anyRoute bool
	// perError says that it is made again after each new error. Otherwise a route gets it once.
	perError bool
}

// stockGuesses are ordered by how many tools of published servers each has helped. The tool's own word comes first,
// and then the two that change all routes at once.
var stockGuesses = []stockGuess{
	{name: "output schema", make: (*search).asOutput, hint: blamesOutput},
	{name: "approving", make: (*search).approving},
	{name: "envelope", make: (*search).enveloped},
	{name: "wrapped", make: (*search).allWrapped, anyRoute: true},
	{name: "list", make: (*search).asList, anyRoute: true},
	{name: "records in data", make: (*search).asRecords},
	{name: "codes", make: (*search).withCodes},
	{name: "empty page", make: (*search).emptyPage},
	{name: "related fields", make: (*search).withRelatedFields, hint: findsNothing, perError: true},
	{name: "demanded status", make: (*search).withDemandedStatus, hint: blamesStatus, perError: true},
	{name: "words of the error", make: (*search).withSaidFields, perError: true},
	{name: "elements", make: (*search).withItemsInLists, hint: findsNothing, perError: true},
	// A wrong status only causes a new error, which looks like progress. So without its hint this comes late.
	{name: "HTTP status", make: (*search).otherStatuses, hint: blamesHTTPStatus},
	{name: "status word", make: (*search).withStatusWords, hint: blamesStatus},
}

func (s *search) stockReplies(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for i, r := range at.suspects() {
			for _, hinted := range []bool{true, false} {
				for _, guess := range stockGuesses {
					key := r.route.String() + "\n" + guess.name
					if guess.perError {
						key += at.signature()
					}
					isHinted := guess.hint != nil && guess.hint.MatchString(at.text)
					if isHinted != hinted || i > 0 && !guess.anyRoute && !hinted || s.spent[key] {
						continue
					}
					for _, c := range guess.make(s, at, r) {
						s.spent[key] = true
						if !yield(c) {
							return
						}
					}
				}
			}
		}
	}
}

// mayBePoll marks a route that must keep its status: a poll that is not told "done" goes on for many seconds.
func (at *step) mayBePoll(r suspect) bool { return slices.Contains(possiblePolls(at), r.route) }

func (s *search) approving(at *step, _ suspect) []candidate {
	return []candidate{s.everywhere(at, s.approve)}
}

// enveloped repeats every reply inside the usual envelopes.
func (s *search) enveloped(at *step, _ suspect) []candidate {
	c := s.everywhere(at, func(body any) any {
		if sample.KindOf(body) != "object" {
			return body
		}
		inner := sample.Clone(body)
		for _, name := range envelopes {
			body = addMissing(body, []string{name}, inner)
		}
		return body
	})
	c.recent = envelopes
	return []candidate{c}
}

func (s *search) asOutput(at *step, r suspect) []candidate {
	schema := sample.Parse(s.in.Tool.OutputSchema)
	if len(schema.Properties()) == 0 {
		return nil
	}
	return []candidate{at.answering(r, schema.Value("", sample.Options{Seed: s.in.Seed, Reply: true}))}
}

func (s *search) allWrapped(at *step, r suspect) []candidate { return []candidate{s.wrapped(at, r)} }

func (s *search) asList(at *step, r suspect) []candidate {
	if at.mayBePoll(r) {
		return nil
	}
	return []candidate{at.answering(r, []any{at.replies.Generic()}), at.answering(r, []any{})}
}

func (s *search) otherStatuses(at *step, r suspect) (all []candidate) {
	if r.method == http.MethodGet {
		return nil
	}
	for _, r.status = range []int{http.StatusOK, http.StatusCreated, http.StatusNoContent, http.StatusAccepted} {
		all = append(all, at.answering(r, r.body()))
	}
	return all
}

// usualCodes are how APIs that answer 200 to everything say in the body that all went well.
var usualCodes = []string{
	`{"status":200,"code":200}`, `{"status":0,"code":0,"errcode":0,"err":0}`, `{"status":"1","code":"0"}`,
}

func (s *search) withCodes(at *step, r suspect) (all []candidate) {
	if sample.KindOf(r.body()) != "object" || at.mayBePoll(r) {
		return nil
	}
	for _, codes := range usualCodes {
		all = append(all, at.answering(r, overlay(asObject(r.body()), decodeObject([]byte(codes)))))
	}
	return all
}

func (s *search) withStatusWords(at *step, r suspect) (all []candidate) {
	if sample.KindOf(r.body()) != "object" {
		return nil
	}
	words := []string{"success", "OK", "ok"}
	if blamesStatus.MatchString(at.text) {
		words = append(words, s.doneWords[1:4]...)
	} else if at.mayBePoll(r) {
		return nil
	}
	for _, word := range words {
		c := at.answering(r, reply.WithStatus(r.text, word, history.JobDone))
		c.replies = c.replies.Learn(func(l *reply.Learned) { l.Words = reply.WordsFor(word, s.enums) })
		all = append(all, c)
	}
	return all
}

// withDemandedStatus is for a tool that only acts on a record in some state, and says which.
func (s *search) withDemandedStatus(at *step, r suspect) (all []candidate) {
	match := demandsWord.FindStringSubmatch(at.text)
	if match == nil || !blamesStatus.MatchString(at.text) || at.mayBePoll(r) {
		return nil
	}
	for _, word := range []string{match[1], strings.ToUpper(match[1])} {
		all = append(all, at.answering(r, reply.WithStatus(r.text, word, history.JobPending)))
	}
	return all
}

// emptyPage is a listing in the usual conventions at once. Having no elements, it needs none of their fields.
func (s *search) emptyPage(at *step, r suspect) []candidate {
	if at.mayBePoll(r) {
		return nil
	}
	const page = `{"_links":{},"links":{},"meta":{},"has_more":false,"items":[],"data":[],"results":[],"values":[],` +
		`"count":0,"total":0,"totalCount":0,"total_count":0}`
	return []candidate{at.answering(r, json.RawMessage(page))}
}

// withRelatedFields adds the fields that the server's code reads and whose names hold a word of the route's path.
func (s *search) withRelatedFields(at *step, r suspect) []candidate {
	var topics []string
	for _, word := range sample.Words(r.route.Path) {
		if len(word) > len("api") {
			topics = append(topics, sample.Singular(word))
		}
	}
	related := s.in.Source.fieldsAbout(topics)
	g := s.guessAmong(related[:min(len(related), maxOwnNames)], at, r, complaint{})
	for i, field := range g.fields {
		g.fields[i].value = s.unknown(sample.NameAt(field.path))
	}
	return g.candidates()
}

// withSaidFields adds the words of the error as fields, since one of them is often the field that it misses.
func (s *search) withSaidFields(at *step, r suspect) (all []candidate) {
	body, isObject := r.body().(map[string]any)
	for _, wants := range []keywords{nil, expecting("array")} {
		g := guess{from: at, reply: r}
		for _, name := range distinct(fieldLike.FindAllString(at.text, maxOwnNames)) {
			if _, present := body[name]; isObject && !present && !sample.MeansFailed(name) && !sample.MeansMore(name) {
				g.fields = append(g.fields, guessedField{[]string{name}, s.wanted(name, complaint{wants: wants})})
			}
		}
		all = append(all, g.candidates()...)
	}
	return all
}

func (s *search) asRecords(at *step, r suspect) (all []candidate) {
	if len(at.recent) > 0 && !slices.Equal(at.recent, envelopes) {
		return nil // these replace the whole body, which would lose the fields learned so far
	}
	own, wide := s.fullRecord(at, r, false), s.fullRecord(at, r, true)
	for _, body := range []any{
		inData([]any{at.replies.Generic()}), overlay(inData(own), own), inData([]any{own}), overlay(inData(wide), wide),
	} {
		all = append(all, at.answering(r, body))
	}
	return all
}

// withItemsInLists is for a server that looks something up. It fills the lists, puts the arguments in them, or adds
// lists.
func (s *search) withItemsInLists(at *step, r suspect) (all []candidate) {
	if filled, wasEmpty := withElements(at, r); wasEmpty {
		all = append(all, filled)
	}
	if !findsNothing.MatchString(at.text) {
		return all
	}
	if s.arguments != nil && r.method == http.MethodGet && len(lookedUp(at)) > 0 {
		all = append(all, s.withArguments(at, r))
	}
	return append(all, s.guessing(at, r, listWithAnItem)...)
}

var listWithAnItem = complaint{wants: keywords{
	"type": "array", "minItems": json.Number("1"), "items": keywords{"required": []any{"id", "name"}},
}}

// approve adds the fields by which APIs say that all went well, and those that name what was made.
func (s *search) approve(body any) any {
	if _, isObject := body.(map[string]any); !isObject {
		return body
	}
	token := sample.Token(s.in.Seed)
	body = addMissing(body, []string{"code"}, json.Number("0"))
	body = addMissing(addMissing(body, []string{"ok"}, true), []string{"success"}, true)
	body = addMissing(body, []string{"url"}, "${upstream.url}/") // it may be taken as a base
	for _, name := range strings.Fields("key uuid request_id requestId job_id jobId task_id taskId") {
		body = addMissing(body, []string{name}, token)
	}
	return body
}
