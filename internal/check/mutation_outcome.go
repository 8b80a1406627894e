package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

var resetAfterCommit = once(func(f fault) bool { return f.Break == history.Reset && f.AfterCommit })

// doubtWords leaves out "could not", which states that nothing happened.
var doubtWords = regexp.MustCompile(`(?i)\b((may|might) (not |or may not )?|could )(already |still )*(have|be)\b|outcome|uncertain|unconfirmed|` +
	`indeterminate|whether|possibly|not sure|not (be )?(confirm|verif)|before (you )?(retry|try|call)`)

// judgeOutcome compares the error with the one for a request that never left. Words that both errors contain are boilerplate, and do not count.
func judgeOutcome(s subject, h trial, lost exchange) outcome {
	if !resetAfterCommit(h.Steps) || s.aimedAt(h).Safety != history.Mutates {
		return outcome{}
	}
	result := h.Result()
	switch {
	case result == nil:
		return noResult(h)
	case len(s.retries(h, lost)) > 0:
		if lost.Key != "" {
			return pass("It learned the outcome by repeating the write under its key.")
		}
		return skip("It sent the write again, which mutation.once judges.")
	case s.errorOf(h) == nil && !doubtWords.MatchString(result.Text):
		return skip("It reported no error, which fault.reported judges.")
	}
	doubts := doubtWords.FindAllString(result.Text+" "+result.Details, -1)
	if len(doubts) == 0 {
		return broken("The write was committed, but the error does not say that it may have been: %s", quote(result.Text))
	}
	for _, refused := range s.where(unreachable) {
		if unsent := refused.Result(); unsent != nil && !slices.ContainsFunc(doubts, func(word string) bool { return !strings.Contains(unsent.Text+" "+unsent.Details, word) }) {
			return broken("The error reads the same as when the request was never sent, so it does not show that the write may have happened: %s", quote(result.Text))
		}
	}
	return pass("The error says that the write may have happened.")
}
