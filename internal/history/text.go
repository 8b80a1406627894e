package history

import "regexp"

var holdsDigit = regexp.MustCompile(`[\w-]*\d[\w-]*`)

// Wording is a result's text without the ids, times and counts that differ from one call to the next.
func (r *Result) Wording() string {
	if r == nil {
		return ""
	}
	return holdsDigit.ReplaceAllString(r.Text, "0")
}

// ReadsLike reports whether two results have one outcome and one wording.
func (r *Result) ReadsLike(other *Result) bool {
	return r != nil && other != nil && r.Failed() == other.Failed() && r.Wording() == other.Wording()
}
