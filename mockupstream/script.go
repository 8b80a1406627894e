package mockupstream

import (
	"slices"
)

// Script applies a list of faults to successive requests. Each request takes one fault, even if several arrive at once.
type Script struct {
	// Routes are the routes covered; none means all. They share one sequence.
	Routes []string
	// Except returns true for requests that the script must leave alone. It must not call the Server.
	Except func(*Request) bool
	Faults []Fault
	// Forever repeats the last fault. Otherwise the routes are healthy after it.
	Forever bool
	// SameCredential faults only requests with the first one's Authorization, as when a token expires.
	SameCredential bool
}

type runningScript struct {
	Script
	steps      int
	credential string
	// declined holds faults whose Edit did not apply. They are tried again before the script's next fault.
	declined []Fault
}

func (s *runningScript) covers(r *Request) bool {
	return (len(s.Routes) == 0 || slices.Contains(s.Routes, r.Route)) && (s.Except == nil || !s.Except(r))
}

func (s *runningScript) next(r *Request) Fault {
	credential := r.Header.Get("Authorization")
	if s.steps == 0 {
		s.credential = credential
	}
	if len(s.Faults) == 0 || s.SameCredential && credential != s.credential {
		return Fault{}
	}
	if len(s.declined) > 0 {
		fault := s.declined[0]
		s.declined = s.declined[1:]
		return fault
	}
	s.steps++
	if s.steps > len(s.Faults) && !s.Forever {
		return Fault{}
	}
	return s.Faults[min(s.steps, len(s.Faults))-1]
}
