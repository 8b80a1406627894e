package learn

import (
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// wordsPerCall is how often an Attempt lets a request be polled.
const wordsPerCall = 8

var (
	usualDoneWords = strings.Fields(`completed succeeded COMPLETED success complete done SUCCEEDED finished
		SUCCESS ready DONE FINISHED Ready Succeeded Completed READY`)
	gaveUp     = regexp.MustCompile(`(?i)timed? ?out|attempts|retries|too long`)
	asksStatus = regexp.MustCompile(`(?i)status|poll|result|check| query:`)
)

// statusEnums collects the enums that have a word for "done", those of the tool itself first.
func statusEnums(in Input) [][]string {
	var enums [][]string
	for _, tool := range append([]Tool{in.Tool}, in.All...) {
		for _, raw := range [][]byte{tool.InputSchema, tool.OutputSchema} {
			if !strings.Contains(string(raw), `"enum"`) || !strings.Contains(strings.ToLower(string(raw)), "stat") {
				continue
			}
			schema := sample.Parse(raw)
			for _, name := range schema.Properties() {
				if !strings.Contains(strings.ToLower(name), "stat") {
					continue
				}
				words := textsAmong(slices.Concat(schema.Property(name).Enum(), schema.Property(name).Items().Enum()))
				if slices.ContainsFunc(words, sample.MeansDone) {
					enums = append(enums, words)
				}
			}
		}
	}
	return enums
}

func doneWords(enums [][]string) []string {
	own := slices.DeleteFunc(slices.Concat(enums...), func(word string) bool { return !sample.MeansDone(word) })
	return distinct(append(own, usualDoneWords...))
}

// keepDoneWord remembers the status that ended the polling, so that later calls get it on their first poll.
func (s *search) keepDoneWord(at *step) *step {
	if at.polled == nil || at.history.Result() == nil || !at.good && gaveUp.MatchString(at.text) {
		return at
	}
	for _, word := range at.replies.Learned().Probe {
		if strings.Contains(at.polled.Reply, `:`+strconv.Quote(word)) {
			kept := *at
			kept.replies = at.replies.Learn(func(l *reply.Learned) { l.Poll, l.Words = at.polled.Route, reply.WordsFor(word, s.enums) })
			return &kept
		}
	}
	return at
}

// withAllowedStatus limits the words for "done" to those that a validator accepts. Otherwise a request that the
// server repeats would get another word in place of the mended one.
func (s *search) withAllowedStatus(at *step, all []complaint) *step {
	for _, c := range all {
		values, _ := c.wants["enum"].([]any)
		allowed := textsAmong(values)
		done := slices.DeleteFunc(slices.Clone(allowed), func(word string) bool { return !sample.MeansDone(word) })
		if len(done) > 0 && strings.Contains(strings.ToLower(sample.NameAt(c.path)), "stat") {
			s.enums = slices.Insert(s.enums, 0, allowed)
			return at.with(func(l *reply.Learned) { l.Words, l.Probe = reply.WordsFor(done[0], s.enums), done })
		}
	}
	return at
}

func textsAmong(values []any) []string {
	var texts []string
	for _, value := range values {
		if text, ok := value.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// otherDoneWords is for a call that polled to the end: perhaps the word was rarer, or the status is in an envelope.
func (s *search) otherDoneWords(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if at.polled == nil {
			return
		}
		c := s.wrapped(at, at.suspect(*at.polled))
		// The likeliest words are offered again, since the server may have missed them outside the envelope.
		words := slices.Concat(s.doneWords[:2], []string{"success"}, s.doneWords[wordsPerCall:])
		c.replies = c.replies.Learn(func(l *reply.Learned) { l.Probe = words[:wordsPerCall] })
		yield(c)
	}
}

// findJob tests whether a read after a write is a poll, by answering "pending" and seeing if the server asks again.
func (s *search) findJob(at *step) *step {
	if s.in.Config.Job != nil {
		return at
	}
	if len(possiblePolls(at)) == 0 {
		at = s.submitPending(at)
	}
	for _, route := range possiblePolls(at) {
		polling := at.replies.Learn(func(l *reply.Learned) { l.Poll, l.Submitted = route, true })
		if at.replies.Recorded(route) {
			polling = polling.Learn(func(l *reply.Learned) { l.Words = s.recordedWords(at.history.On(route), l.Words) })
			if len(at.history.On(route)) > 1 {
				return s.ifGood(at, polling)
			}
		}
		slow := s.try(candidate{arguments: at.arguments, replies: polling.Learn(func(l *reply.Learned) { l.Unhurried = true })})
		if slow != nil && slow.good && len(slow.history.On(route)) > len(at.history.On(route)) {
			return s.ifGood(at, polling)
		}
	}
	return at
}

// recordedWords takes the words for "pending" and "done" from the first and the last of the polls, where they have
// them.
func (s *search) recordedWords(polls []history.Exchange, words reply.Words) reply.Words {
	status := func(e history.Exchange) (word string) {
		body := decodeObject([]byte(e.Reply))
		for _, path := range slices.Concat(fieldsNamed(body, "status"), fieldsNamed(body, "state")) {
			value, _ := sample.Get(body, path)
			if text, _ := value.(string); word == "" {
				word = text
			}
		}
		return word
	}
	if done := status(polls[len(polls)-1]); done != "" {
		words = reply.WordsFor(done, s.enums)
	}
	if pending := status(polls[0]); pending != "" && pending != words.Done {
		words.Pending = pending
	}
	return words
}

// submitPending answers the last write with "pending", for a server that does not poll a job which is done already.
// It keeps that reply if the server then reads something.
func (s *search) submitPending(at *step) *step {
	awaited := at.awaited()
	i := slices.IndexFunc(awaited, func(e history.Exchange) bool { return !e.Reads() && !at.replies.Fixed(e) })
	if i < 0 || awaited[i].Method != http.MethodPost {
		return at
	}
	submit := at.suspect(awaited[i])
	for _, word := range distinct([]string{at.replies.Learned().Words.Pending, "pending"}) {
		c := at.answering(submit, reply.WithStatus(submit.text, word, history.JobPending))
		c.replies = c.replies.Learn(func(l *reply.Learned) { l.Words.Pending = word })
		if next := s.try(c); next != nil && next.good && len(possiblePolls(next)) > 0 {
			return s.ifGood(next, s.keepDoneWord(next).replies)
		}
	}
	return at
}

func possiblePolls(at *step) []history.Route {
	var routes []history.Route
	var submitted *history.Exchange
	for _, e := range at.exchanges {
		reads := e.Method == http.MethodGet || e.Route.IsQuery()
		switch {
		case submitted != nil && e.Route != submitted.Route && (!at.replies.Fixed(e) || at.replies.Recorded(e.Route)) &&
			(reads || asksStatus.MatchString(e.Route.String())):
			routes = append(routes, e.Route)
		case !reads && !e.TokenRequest:
			submitted = &e
		}
	}
	if known := at.replies.Learned().Poll; slices.Contains(routes, known) {
		return []history.Route{known}
	}
	routes = distinct(routes)
	return routes[:min(len(routes), 2)]
}
