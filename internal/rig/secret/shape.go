package secret

import (
	"regexp"
	"strings"
)

// Names are matched as lower-case words separated by spaces, so that apiKey, API_KEY and --api-key are the same.
var (
	camelHump    = regexp.MustCompile(`([a-z])([A-Z])`)
	nameDividers = regexp.MustCompile(`[^a-z]+`)

	// API_TOKEN is a credential whatever it holds.
	credentialName = regexp.MustCompile(`(token|secret|password|passwd|passphrase|credentials?|authorization|cookie|` +
		`(api|access|secret|private|auth|account|license|subscription) ?key|\b(pat|pass|pwd|pw|creds|jwt|bearer))$`)
	// MAPS_KEY is a credential but PROJECT_KEY is not, so the value decides.
	ambiguousName = regexp.MustCompile(`(keys?|\b(auth|pin|sig|signature|secrets|cookies))$`)
	// TOKEN_PROD may be a credential, but TOKEN_TYPE is not.
	relatedName = regexp.MustCompile(`(key|token|secret|password|authorization|cookie|credential)s?\b`)
	// KEY_ID and TOKEN_URL say which credential is meant or where it is, and may well appear in an error.
	referenceName = regexp.MustCompile(`\b(s?ids?|name|arn|url|uri|endpoint|host|domain|file|path|dir)$|\b(public|publishable)\b`)
)

func wordsOf(name string) string {
	return strings.TrimSpace(nameDividers.ReplaceAllString(strings.ToLower(camelHump.ReplaceAllString(name, "$1 $2")), " "))
}

// shortestUnique is the length from which a value is unlikely to appear in a text by chance.
const shortestUnique = 8

var (
	plainWord = regexp.MustCompile(`^([A-Za-z][a-z]{0,13}|[A-Z]{1,14})$`)
	oneClass  = regexp.MustCompile(`^(\pL*|[\d.]*)$`)
	onOrOff   = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|none|0|1)$`)
	// A key in base64 can start with a slash too, but its first part is no short lower-case word.
	location = regexp.MustCompile(`^(https?://|\$\{|(~|\.\.?)/|/([a-z]{1,12}|Users)/)|\.(json|pem|p12|ya?ml)$`)

	alphanumerics = regexp.MustCompile(`[A-Za-z0-9]{8,}`)
	classChange   = regexp.MustCompile(`[A-Za-z]\d|\d[A-Za-z]`)
)

// isDistinctive reports whether a value can be masked wherever it appears. Masking "test" or "1234" would garble
// the routes and results that the checks read.
func isDistinctive(value string) bool {
	return len(value) >= shortestUnique || len(value) >= 6 && !oneClass.MatchString(value)
}

// looksRandom reports whether a value looks generated. A name that a person would type, such as "docs2024", does not.
func looksRandom(value string) bool {
	for _, run := range alphanumerics.FindAllString(value, -1) {
		changes := len(classChange.FindAllString(run, 2))
		if changes > 1 || changes > 0 && len(run) >= 2*shortestUnique || len(run) >= 4*shortestUnique {
			return true
		}
	}
	return false
}

// classify says whether a value is a credential as a whole, from its name and its shape.
func classify(name, value string) (certainty, bool) {
	words := wordsOf(name)
	ambiguous := ambiguousName.MatchString(words)
	related := ambiguous || relatedName.MatchString(words)
	switch {
	case value == "" || onOrOff.MatchString(value) || location.MatchString(value):
		return possible, false
	case referenceName.MatchString(words):
		return possible, related && alphanumerics.MatchString(value) && classChange.MatchString(value)
	case credentialName.MatchString(words), related && looksRandom(value):
		return certain, true
	case ambiguous && !plainWord.MatchString(value):
		return likely, true
	}
	return possible, ambiguous || related && len(value) >= shortestUnique && !plainWord.MatchString(value)
}
