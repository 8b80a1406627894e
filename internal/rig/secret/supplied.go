package secret

import (
	"hash/maphash"
	"iter"
	"strings"
	"sync"
)

// supplied holds the words that conform itself gave the server. A value made of them is not the server's credential.
// Words are kept, and not whole values, because a server cuts values out of URLs and texts, and encodes them again.
type supplied struct {
	mu    sync.Mutex
	words map[uint64]struct{}
}

var wordSeed = maphash.MakeSeed()

// Supply records a text that conform gives the server: the arguments of a call, or a reply of the mock.
func (s *Set) Supply(text string) {
	if s == nil {
		return
	}
	s.supplied.mu.Lock()
	defer s.supplied.mu.Unlock()
	if s.supplied.words == nil {
		s.supplied.words = map[uint64]struct{}{}
	}
	for word := range alphanumericRuns(text) {
		s.supplied.words[maphash.String(wordSeed, word)] = struct{}{}
	}
}

// holds reports whether the value's longest word was supplied, and every word with a digit. The rest may be a prefix
// that the server added.
func (s *supplied) holds(value string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	longest, longestKnown := 0, true
	for word := range alphanumericRuns(value) {
		_, known := s.words[maphash.String(wordSeed, word)]
		if !known && len(word) > 2 && strings.ContainsAny(word, "0123456789") {
			return false
		}
		if len(word) > longest {
			longest, longestKnown = len(word), known
		}
	}
	return longestKnown
}

// alphanumericRuns splits a text at all but ASCII letters and digits. An escape of a URL or of JSON splits it too.
func alphanumericRuns(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && isAlphanumeric(text[i]) {
				continue
			}
			if i > start && !yield(text[start:i]) {
				return
			}
			i += escapeLength(text[i:])
			start = i + 1
		}
	}
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// escapeLength counts the bytes after the first that belong to an escape at the start of text.
func escapeLength(text string) int {
	switch {
	case len(text) >= 3 && text[0] == '%' && strings.Trim(text[1:3], "0123456789abcdefABCDEF") == "":
		return 2
	case len(text) >= 6 && strings.HasPrefix(text, `\u`):
		return 5
	case len(text) >= 2 && text[0] == '\\':
		return 1
	}
	return 0
}
