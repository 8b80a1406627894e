package learn

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/upstream/reply"
)

// Known is the end of a search, as plain data.
type Known struct {
	Arguments json.RawMessage `json:"arguments"`
	Replies   reply.Learned   `json:"replies"`
	// Course is a digest of how the call with them went.
	Course string `json:"course"`
}

// prove makes the call that an earlier search ended with. It returns nil unless that goes as it did then.
func (s *search) prove(known *Known, plan *reply.Plan) *step {
	if known == nil {
		return nil
	}
	at, err := s.observe(candidate{arguments: known.Arguments, replies: plan.Learn(func(l *reply.Learned) { *l = known.Replies })})
	if err != nil {
		s.err = err
		return nil
	}
	if s.attempts++; at.course() != known.Course {
		return nil
	}
	return at
}

// course is equal for calls that used the same routes and succeeded, or that went wrong in the same way.
func (at *step) course() string {
	course := at.signature()
	if at.good || at.blank {
		var routes []string
		for _, e := range at.awaited() {
			routes = append(routes, e.Route.String())
		}
		course = fmt.Sprint(at.blank, slices.Sorted(slices.Values(routes)))
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(course)))
}
