package learn

import (
	"iter"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// maxItemCalls bounds the calls that learn what an item of a paged list needs.
const maxItemCalls = 24

// notGzip is how zlib, Python, Go and Java refuse data that is not gzip.
var notGzip = regexp.MustCompile(`(?i)incorrect header check|not a gzipped file|gzip: invalid header|not in gzip format`)

var wantsMedium = regexp.MustCompile(`(?i)\b(image|audio|pdf)\b`)

// gzipped compresses the last reply for a server that failed to unpack it.
func (s *search) gzipped(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if notGzip.MatchString(at.text) {
			last := at.exchanges[len(at.exchanges)-1].Route
			yield(candidate{arguments: at.arguments, asked: true, replies: at.replies.Learn(func(l *reply.Learned) { l.Gzipped = last })})
		}
	}
}

// mediaURLs is for a tool that fetched a URL from its arguments and wanted a picture, a sound or a PDF. The mock
// serves such a file where the URL has its extension.
func (s *search) mediaURLs(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		medium := wantsMedium.FindString(at.text)
		if s.arguments == nil || medium == "" {
			return
		}
		arguments := decodeObject(at.arguments)
		sample.Walk(arguments, func(field []string, value any) {
			text, _ := value.(string)
			address, isURL := strings.CutPrefix(text, "https://")
			if isURL && path.Ext(address) == "" && slices.ContainsFunc(at.exchanges, func(e history.Exchange) bool { return e.URL == address }) {
				sample.Set(arguments, field, text+path.Ext(sample.LocalFile(medium)))
			}
		})
		yield(candidate{arguments: s.arguments.encode(arguments), replies: at.replies, asked: true})
	}
}

// deletionShown is for a server that polls until what it deleted is gone.
func (s *search) deletionShown(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if at.polled != nil && slices.ContainsFunc(at.exchanges, func(e history.Exchange) bool { return e.Method == http.MethodDelete }) {
			yield(at.with(func(l *reply.Learned) { l.Stateless = false }).candidate)
		}
	}
}

// findPages offers a second page of each list in all the usual ways, and keeps the one that the server follows.
func (s *search) findPages(at *step) *step {
	if s.in.Config.NextPage != "" {
		return s.compareSinglePage(s.withItems(at))
	}
	var lists []history.Route
	for _, e := range at.exchanges {
		// A write may answer with a list too, but nobody asks for its second page. Searches are often sent as POST.
		mayRead := e.Reads() || e.Method == http.MethodPost && !e.Route.IsMutation()
		if mayRead && !e.TokenRequest && e.Route != at.replies.Learned().Poll && len(at.history.On(e.Route)) == 1 &&
			(reply.HoldsList(e.Reply) || e.Reads() && !strings.HasSuffix(e.Route.Path, "{id}") && !at.replies.Fixed(e)) {
			lists = append(lists, e.Route)
		}
	}
	offering := func(pages reply.Pages) (*step, *history.Paging) {
		next := s.try(candidate{arguments: at.arguments, replies: at.replies.Learn(func(l *reply.Learned) { l.Pages = pages })})
		if next == nil || !next.good {
			return nil, nil
		}
		return next, next.replies.Paging(next.history)
	}
	if len(lists) == 0 {
		return at
	}
	offered, paging := offering(reply.Pages{Routes: lists})
	if paging == nil {
		return at
	}
	if narrowed, still := offering(reply.Pages{Routes: []history.Route{paging.Route}, Field: paging.Field}); still != nil {
		return s.withItems(narrowed)
	}
	return s.withItems(offered)
}

// withItems gives a paged list an item, if it has none. Otherwise a result that lacks a page would equal a whole one.
func (s *search) withItems(at *step) *step {
	route := at.awaited()
	if paging := at.replies.Paging(at.history); paging != nil {
		route = at.history.On(paging.Route)
	}
	if len(route) == 0 || at.replies.Fixed(route[0]) {
		return at
	}
	list := at.suspect(route[0])
	var guesses []candidate
	if filled, wasEmpty := withElements(at, list); wasEmpty {
		guesses = append(guesses, filled)
	} else if !reply.HoldsList(route[0].Reply) {
		guesses = s.guessing(at, list, listWithAnItem)
	}
	if len(guesses) == 0 {
		return at
	}
	guesses[0].guess = nil
	s.budget += maxItemCalls
	filled := s.searchFrom(s.try(guesses[0]))
	if filled == nil || at.replies.Paging(at.history) != nil && filled.replies.Paging(filled.history) == nil {
		return at
	}
	return filled
}

// compareSinglePage finds out whether a tool that stops at the first page lets its caller know that there are more.
func (s *search) compareSinglePage(at *step) *step {
	if paging := at.replies.Paging(at.history); paging == nil || paging.Followed {
		return at
	}
	single := s.try(candidate{arguments: at.arguments, replies: at.replies.Learn(func(l *reply.Learned) { l.Pages.Single = true })})
	// Without a request, the result came from a cache.
	if single == nil || !single.good || len(single.exchanges) != len(at.exchanges) {
		return at
	}
	paged, whole := at.history.Result(), single.history.Result()
	same := paged.Text == whole.Text && paged.Details == whole.Details
	return at.with(func(l *reply.Learned) { l.Pages.Said, l.Pages.Unsaid = !same, same })
}

// withState lets the upstream remember writes, unless the call then goes differently.
func (s *search) withState(at *step) *step {
	stateful := at.with(func(l *reply.Learned) { l.Stateless = false })
	if !meetsOwnWrite(at.exchanges) {
		return stateful
	}
	refused := func(e history.Exchange) bool { return e.Status >= http.StatusBadRequest && !e.Declared }
	next := s.try(stateful.candidate)
	if next != nil && next.good && len(next.routes()) >= len(at.routes()) && !slices.ContainsFunc(next.exchanges, refused) {
		return next
	}
	return at
}

// meetsOwnWrite reports whether a request follows a write to the same resource, to its collection or to a member of it.
func meetsOwnWrite(exchanges []history.Exchange) bool {
	for i, write := range exchanges {
		written, _, _ := strings.Cut(write.URL, "?")
		for _, later := range exchanges[i+1:] {
			if asked, _, _ := strings.Cut(later.URL, "?"); !write.Reads() && (strings.HasPrefix(asked, written) || strings.HasPrefix(written, asked)) {
				return true
			}
		}
	}
	return false
}

// with returns the step with a change to its plan that makes no difference to its call.
func (at *step) with(change func(*reply.Learned)) *step {
	changed := *at
	changed.replies = at.replies.Learn(change)
	return &changed
}
