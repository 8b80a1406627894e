package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// scan returns the credentials in one setting: its whole value, or parts of it.
func (s *Set) scan(given setting) []credential {
	if isListed(s.notSecrets, given.name) {
		return nil
	}
	value := strings.TrimSpace(given.value)
	found := slices.Concat(s.named(given.name, value), s.inPairs(value), afterScheme(value), inLogins(value), inURLs(given.name, value))
	if len(found) == 0 && !referenceName.MatchString(wordsOf(given.name)) {
		found = randomParts(value)
	}
	for i := range found {
		found[i].name = given.name
	}
	return found
}

var leadingScheme = regexp.MustCompile(`(?i)^(bearer|basic|token|bot|api-?key) +`)

// named returns a value if its name makes it a credential.
func (s *Set) named(name, value string) []credential {
	sure, is := classify(name, value)
	if isListed(s.secrets, name) && value != "" {
		sure, is = certain, true
	}
	if !is || isListed(s.notSecrets, name) {
		return nil
	}
	scheme := leadingScheme.FindString(value)
	return []credential{{value: value[len(scheme):], certainty: sure, labels: []string{cmp.Or(strings.TrimSpace(scheme), name)}}}
}

var (
	// A colon after a slash or an @ belongs to a URL's user or port.
	pairName  = regexp.MustCompile(`([\w.-]+)["']? *= *|(?:^|[\s"'{,;=])([\w.-]+)["']? *: *|(?:^|\s)(--[\w.-]+) +`)
	pairValue = regexp.MustCompile(`^(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|\{([^}"]*)\}|((?i:bearer |basic |token )?[^\s&;"'{\[-][^\s&;"']*))`)
)

// inPairs looks at the names inside a value: a query, a connection string, JSON, headers or a shell command.
func (s *Set) inPairs(text string) []credential {
	var found []credential
	for _, at := range pairName.FindAllStringIndex(text, -1) {
		name := cmp.Or(pairName.FindStringSubmatch(text[at[0]:at[1]])[1:]...)
		if value := pairValue.FindStringSubmatch(text[at[1]:]); value != nil && !strings.HasPrefix(value[0], "//") {
			found = append(found, s.named(name, cmp.Or(value[1:]...))...)
		}
	}
	return found
}

var schemeToken = regexp.MustCompile(`(?i)\b(bearer|basic|token) ([\w.~+/=-]{8,})`)

func afterScheme(text string) []credential {
	var found []credential
	for _, match := range schemeToken.FindAllStringSubmatch(text, -1) {
		if !plainWord.MatchString(match[2]) {
			found = append(found, credential{value: match[2], certainty: certain, labels: match[1:2]})
		}
	}
	return found
}

// logins match a user and a password. They take what url.Parse refuses: several hosts, or a bare # or @ in the password.
var logins = []*regexp.Regexp{
	regexp.MustCompile(`://([^\s:/"]*):([^\s@"]+(?:@[^\s@/?"]*)*)@`),
	regexp.MustCompile(`^([^\s:/]+):(\S+)@(?:tcp|unix)\(`), // Go's MySQL driver
	regexp.MustCompile(`jdbc:oracle:\w+:(\w+)/([^\s@]+)@`),
}

var portAndPath = regexp.MustCompile(`^(\d+|\$\{port\})[/?]`)

func inLogins(text string) []credential {
	var found []credential
	for _, login := range logins {
		for _, match := range login.FindAllStringSubmatch(text, -1) {
			if user, password := match[1], match[2]; !portAndPath.MatchString(password) {
				found = append(found, credential{value: password, certainty: certain, labels: []string{user}})
			}
		}
	}
	return found
}

var webURL = regexp.MustCompile(`(?:(?:https?|wss?)://(?:([^\s:/@"]+)(:[^\s/@"]*)?@)?[^\s/?"]*|\$\{upstream\.url\})([^\s?#"]*)(\?[^\s#"]*)?`)

// inURLs finds credentials that have no name in a URL: a key in place of the user, or a part of the path or query.
func inURLs(name, text string) []credential {
	var found []credential
	for _, match := range webURL.FindAllStringSubmatch(text, -1) {
		user, password, path, query := match[1], match[2], match[3], match[4]
		if looksRandom(user) || len(password) <= 1 && isDistinctive(user) && !plainWord.MatchString(user) {
			found = append(found, credential{value: user})
		}
		// Whoever knows the path of a webhook can post to it.
		isHook := strings.Contains(strings.ToLower(name+match[0]), "hook")
		for segment := range strings.SplitSeq(path, "/") {
			switch {
			case isHook && len(segment) >= shortestUnique && strings.HasSuffix(strings.TrimRight(path, "/"), segment) &&
				(classChange.MatchString(segment) || segment != strings.ToLower(segment)):
				found = append(found, credential{value: segment, certainty: certain})
			case looksRandom(segment):
				found = append(found, credential{value: segment})
			}
		}
		for parameter := range strings.SplitSeq(query, "&") {
			if key, value, _ := strings.Cut(parameter, "="); looksRandom(value) && !referenceName.MatchString(wordsOf(key)) {
				found = append(found, credential{value: value})
			}
		}
	}
	return found
}

var (
	tokenLike  = regexp.MustCompile(`[\w.~+/-]+=*`)
	fileOrHost = regexp.MustCompile(`^[~.]*/|\.[a-z]{2,5}(/|$)`)
)

// randomParts finds what looks like a key though nothing names it, such as a positional argument.
func randomParts(text string) []credential {
	var found []credential
	for _, part := range tokenLike.FindAllString(webURL.ReplaceAllString(text, " "), -1) {
		if looksRandom(part) && !fileOrHost.MatchString(part) {
			found = append(found, credential{value: part})
		}
	}
	return found
}

// unescaped returns a value as a server has it once it has parsed the URL around it.
func unescaped(value string) string {
	if plain, err := url.PathUnescape(value); err == nil {
		return plain
	}
	return value
}
