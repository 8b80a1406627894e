package secret

import "net/http"

// Observe learns credentials from the header of a request that the server sent upstream.
func (s *Set) Observe(header http.Header) {}

// MaskCommand masks the words of a command line.
func (s *Set) MaskCommand(words []string) []string {
	masked := make([]string, len(words))
	for i, word := range words {
		masked[i] = s.Mask(word)
	}
	return masked
}
