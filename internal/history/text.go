package history

import "regexp"

var holdsDigit = regexp.MustCompile(`[\w-]*\d[\w-]*`)

// Wording is a text without the ids, times and counts that differ from one call to the next.
func Wording(text string) string { return holdsDigit.ReplaceAllString(text, "0") }

// ReadsLike reports whether two results have the same outcome and the same [Wording].
func (r *Result) ReadsLike(other *Result) bool {
	return r != nil && other != nil && r.Failed() == other.Failed() && Wording(r.Text) == Wording(other.Text)
}
