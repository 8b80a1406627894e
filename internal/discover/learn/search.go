package learn

import (
	"crypto/sha256"
	"iter"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/discover/sample"
)

const (
	// maxEndless bounds the calls that give no result, each of which takes many seconds.
	maxEndless = 2
	// polishing is the number of attempts reserved for finding pages, jobs and downloads after the first success.
	polishing = 11
)

// search tries changes depth first. It follows a change that leads to a new error, and drops one that does not.
type search struct {
	in      Input
	observe func(candidate) (*step, error)
	// arguments is nil at start-up.
	arguments *arguments
	enums     [][]string
	doneWords []string

	budget, attempts, endless int
	elapsed                   time.Duration
	err                       error
	best                      *step
	tried                     map[[sha256.Size]byte]bool
	// seen holds the steps that were followed, by the words of their errors.
	seen map[string][]*step
	// spent names the stock guesses already made, each of which is tried only once.
	spent map[string]bool
}

func newSearch(in Input, budget int, observe func(candidate) (*step, error)) *search {
	if in.Source == nil {
		in.Source = new(Source)
	}
	enums := statusEnums(in)
	return &search{
		in: in, observe: observe, budget: budget, enums: enums, doneWords: doneWords(enums),
		tried: map[[sha256.Size]byte]bool{}, seen: map[string][]*step{}, spent: map[string]bool{},
	}
}

// run returns the first good step, or else the one that came furthest. That is nil only after an error.
func (s *search) run(first candidate) *step {
	if s.arguments != nil {
		s.budget -= polishing
		defer func() { s.budget, s.endless = s.attempts+polishing, 0 }()
	}
	if at := s.try(first); at != nil {
		s.explore(at)
	}
	return s.best
}

// searchFrom looks for a good step among a step, which may be nil, and its changes, whatever was found before. It may
// return nil.
func (s *search) searchFrom(at *step) *step {
	before := s.best
	defer func() { s.best = before }()
	s.best = at
	clear(s.seen)
	clear(s.spent)
	if at == nil || !s.explore(at) || !s.best.good {
		return nil
	}
	return s.best
}

func (s *search) over() bool {
	return s.err != nil || s.attempts >= s.budget || s.endless >= maxEndless || s.outOfTime()
}

func (s *search) outOfTime() bool { return s.in.Budget > 0 && s.elapsed >= s.in.Budget }

// try returns nil for a candidate that has been tried, and once the search is over.
func (s *search) try(c candidate) *step {
	key := sha256.Sum256(slices.Concat(c.arguments, sample.Encode(c.replies.Learned())))
	if s.tried[key] || s.over() || s.best != nil && len(c.arguments) > maxBody {
		return nil
	}
	s.tried[key] = true
	s.attempts++
	began := time.Now()
	at, err := s.observe(c)
	if err != nil {
		s.err = err
		return nil
	}
	if s.attempts == 1 {
		s.elapsed = at.history.Took // the wait for an instance is not this tool's doing
	} else {
		s.elapsed += time.Since(began)
	}
	if at.endless {
		s.endless++
	}
	if s.best == nil || rank(at) > rank(s.best) {
		s.best = at
	}
	return at
}

// rank scores a step. Reaching the upstream counts most, since that is all that the safety checks need.
func rank(at *step) int {
	const many = 100
	rank := min(len(at.routes()), many)
	switch {
	case at.good && !at.saysNothing():
		rank += 5 * many
	case at.good:
		rank += 3 * many
	case at.history.Result().Succeeded():
		rank += many
	}
	if at.reached() {
		rank += 10 * many
	}
	return rank
}

// explore reports whether it found a good step.
func (s *search) explore(at *step) bool {
	if at.good {
		return true
	}
	if unsupportedIn(at.history, at.exchanges) != "" {
		return false
	}
	words := at.errorWords()
	s.seen[words] = append(s.seen[words], at)
	for c := range s.changes(s.keepDoneWord(at)) {
		next := s.try(c)
		if s.over() && next == nil {
			return false
		}
		if next == nil || next.worseThan(at) || slices.ContainsFunc(s.seen[next.errorWords()], next.repeats) {
			continue
		}
		// With a blank reply, a blank result may be the same hidden error. It stands only if nothing better is found.
		if at.blank && next.good && next.saysNothing() {
			continue
		}
		// So does a success that only ends before the request which went wrong.
		if next.good && len(next.routes()) < len(at.routes()) && (at.unset != nil || saysMissing.MatchString(next.text)) {
			continue
		}
		next = s.narrow(next)
		// Of equal steps, the one whose earlier errors are mended gives the more useful reason.
		if c.asked && s.best == at && rank(next) == rank(at) {
			s.best = next
		}
		if s.explore(next) {
			return true
		}
	}
	return false
}

func (s *search) changes(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		var sources []iter.Seq[candidate]
		if s.arguments != nil && !at.endless && (at.unset != nil || s.arguments.isQuotedButUnsent(at)) {
			sources = append(sources, s.otherArguments(at))
		}
		switch {
		case at.endless:
			sources = append(sources, s.deletionShown(at), s.siblingReplies(at), s.otherDoneWords(at))
		case at.unset != nil && at.unset.Start == at.exchanges[0].Start: // no reply can be the cause
		case at.reached():
			sources = append(sources,
				s.missingIDs(at), s.gzipped(at), s.mediaURLs(at), s.siblingReplies(at),
				s.testedReplies(at), s.mendedReplies(at), s.awaitedReplies(at), s.stockReplies(at))
		}
		if s.arguments != nil && !at.endless {
			sources = append(sources, s.otherArguments(at))
		}
		for _, source := range sources {
			for c := range source {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// once reports whether this is the first time that a stock guess is made.
func (s *search) once(change string) bool {
	first := !s.spent[change]
	s.spent[change] = true
	return first
}
