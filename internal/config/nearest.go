package config

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid spelling that is closest to a word, or "" if valid is empty. Case, dashes and underscores
// are ignored, and a word that is part of a spelling counts as close.
func Nearest(word string, valid []string) string {
	const longest = 200
	fold := strings.NewReplacer("-", "", "_", "", " ", "")
	word = fold.Replace(strings.ToLower(word[:min(len(word), longest)]))
	nearest, least := "", 0
	for _, spelling := range valid {
		folded := fold.Replace(strings.ToLower(spelling))
		distance := 2 * levenshtein.ComputeDistance(word, folded)
		if min(len(word), len(folded)) >= 3 && (strings.Contains(folded, word) || strings.Contains(word, folded)) {
			distance = min(distance, 3)
		}
		if nearest == "" || distance < least {
			nearest, least = spelling, distance
		}
	}
	return nearest
}
