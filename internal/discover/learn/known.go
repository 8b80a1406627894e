package learn

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// Known is the first call that worked in a search, or the one that came furthest, as plain data. It is only a first
// guess for a later search, which looks for pages, jobs and the like anew.
type Known struct {
	Arguments json.RawMessage `json:"arguments"`
	Replies   reply.Learned   `json:"replies"`
	// Choices select an operation of the tool. A search keeps to them, even where it starts anew.
	Choices []sample.Choice `json:"-"`
	// Course is a digest of how the call with them went.
	Course string `json:"course"`
}

func (at *step) known() *Known {
	return &Known{Arguments: at.arguments, Replies: at.replies.Learned(), Course: at.course()}
}

// prove makes the call that an earlier search found. It returns nil unless that succeeds, on the same routes as then.
func (s *search) prove(known *Known, plan *reply.Plan) *step {
	if known == nil {
		return nil
	}
	replies := plan.Learn(func(l *reply.Learned) {
		*l = known.Replies
		l.Pages, l.Submitted = reply.Pages{}, false // older files hold what was found after the first success too
	})
	at, err := s.observe(candidate{arguments: known.Arguments, replies: replies})
	if err != nil {
		s.err = err
		return nil
	}
	s.attempts++
	if !at.good && !at.blank || at.course() != known.Course {
		return nil
	}
	s.best, s.budget = at, s.attempts+polishing
	return at
}

// course is equal for calls that used the same routes.
func (at *step) course() string {
	var routes []string
	for _, e := range at.awaited() {
		routes = append(routes, e.Route.String())
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, at.blank, slices.Sorted(slices.Values(routes)))))
}
