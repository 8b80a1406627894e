package learn

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// polish looks for the pages, job, download and state of a call that succeeds. Each change is kept only if the call
// still succeeds with it.
func (s *search) polish(at *step) *step {
	if !at.reached() {
		// It may have had nothing to do, as an update with no field to change.
		next := s.try(candidate{arguments: s.arguments.fuller(at.arguments), replies: at.replies})
		if next == nil || !next.reached() {
			return at
		}
		s.budget = maxCalls - polishing
		s.explore(next)
		s.budget = maxCalls
		if at = s.best; !at.good {
			return at
		}
	}
	at = s.reachWrite(at)
	at = s.ifGood(at, s.keepDoneWord(at).replies)
	return s.withState(s.findPages(s.findJob(s.signDownload(s.traceReads(s.withoutOK(at))))))
}

// reachWrite is for a writing tool that only read. Arguments and replies share their made-up ids, so it may have found
// that what it was to add is there already.
func (s *search) reachWrite(at *step) *step {
	writes := func(e history.Exchange) bool { return !e.Reads() }
	if !convention.VerbOf(history.ToolOf(s.in.Tool.Name)).Effect.Changes() || slices.ContainsFunc(at.awaited(), writes) {
		return at
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(decodeObject(s.madeUp(at)))), func(name string) bool {
		return !sample.IsIdentifier(name)
	})
	for _, name := range ids[:min(len(ids), maxNamed)] {
		arguments := decodeObject(at.arguments)
		arguments[name] = sample.Another(arguments[name], s.in.Seed)
		s.budget++
		next := s.try(candidate{arguments: s.arguments.encode(arguments), replies: at.replies})
		if next != nil && next.good && slices.ContainsFunc(next.awaited(), writes) {
			return next
		}
	}
	return at
}

func (s *search) ifGood(at *step, replies *reply.Plan) *step {
	next := s.try(candidate{arguments: at.arguments, replies: replies})
	if next != nil && next.good && len(next.routes()) >= len(at.routes()) {
		return next
	}
	return at
}

// withoutOK drops a guessed "ok" that the server does not need. Where a healthy reply has one, a check expects
// the server to heed it.
func (s *search) withoutOK(at *step) *step {
	learned := at.replies.Learned()
	guessed := func(r suspect) bool {
		_, own := learned.Shapes[r.route]
		return (own || learned.Default != nil) && bytes.Contains(r.text, []byte(`"ok":true`))
	}
	if !slices.ContainsFunc(at.suspects(), guessed) {
		return at
	}
	return s.ifGood(at, s.everywhere(at, func(body any) any {
		sample.Delete(body, []string{"ok"})
		return body
	}).replies)
}

// signDownload turns a URL that the server took from a reply and fetched into a signed one that can expire.
func (s *search) signDownload(at *step) *step {
	if download := at.replies.Download(at.history); download != nil {
		return s.ifGood(at, at.replies.Learn(func(l *reply.Learned) { l.Issuer = download.Issuer }))
	}
	fetch := slices.IndexFunc(at.exchanges, reply.IsFile)
	for _, e := range slices.Backward(at.exchanges[:max(fetch, 0)]) {
		if r := at.suspect(e); !at.replies.Fixed(e) && bytes.Contains(r.text, []byte(sample.FileURL)) {
			r.text = []byte(strings.ReplaceAll(string(r.text), sample.FileURL, reply.SignedURL))
			return s.ifGood(at, at.answering(r, r.body()).replies)
		}
	}
	return at
}
