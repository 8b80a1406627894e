package secret

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
)

// Observe finds which of the server's settings are credentials: those that it sends in Authorization or in a header
// such as X-Api-Key.
func (s *Set) Observe(header http.Header) {
	var found []credential
	for name, values := range header {
		if !credentialName.MatchString(wordsOf(name)) {
			continue
		}
		for _, value := range values {
			found = append(found, s.inHeader(name, value)...)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := false
	for _, c := range found {
		changed = s.add(c) || changed
	}
	if changed {
		s.rebuild()
	}
}

func (s *Set) inHeader(name, value string) []credential {
	scheme, token, hasScheme := strings.Cut(value, " ")
	if !hasScheme {
		scheme, token = name, value
	}
	if strings.EqualFold(name, "Cookie") || strings.ContainsAny(token, " ,") {
		// A signature's parameters and a list of cookies also hold settings, such as a region, and ids.
		parameters := s.givenIn(value, scheme, possible)
		return slices.DeleteFunc(parameters, func(c credential) bool { return !looksRandom(c.value) })
	}
	login, err := base64.StdEncoding.DecodeString(token)
	user, password, isLogin := strings.Cut(string(login), ":")
	if !strings.EqualFold(scheme, "Basic") || err != nil || !isLogin {
		return s.givenIn(token, scheme, certain)
	}
	passwords, users := s.givenIn(password, user, certain), s.givenIn(user, scheme, possible)
	if len(passwords) == 0 && !looksRandom(password) {
		// Many APIs take the key as the user, with an empty or a fixed password.
		passwords, users = s.givenIn(user, scheme, certain), nil
	}
	for i := range users {
		users[i].user = true
	}
	if len(passwords) > 0 {
		passwords[0].encodings = []string{token}
	}
	return append(passwords, users...)
}

// givenIn finds the server's settings in a text that it sent. A setting may be the whole text or a part of it.
func (s *Set) givenIn(sent, label string, sure certainty) []credential {
	var parts []credential
	for _, given := range s.given {
		value := strings.TrimSpace(given.value)
		switch {
		case sent == "" || value == "":
		case value == sent, isDistinctive(sent) && !plainWord.MatchString(sent) && hasPart(value, sent):
			return []credential{{name: given.name, value: sent, certainty: sure, labels: []string{label, given.name}}}
		case isDistinctive(value) && hasPart(sent, value):
			parts = append(parts, credential{name: given.name, value: value})
		}
	}
	// If several settings are sent together, as in "id:key", we cannot tell which one is the secret.
	if len(parts) == 1 && strings.HasSuffix(strings.TrimRight(sent, `"`), parts[0].value) {
		parts[0].certainty = sure
	}
	return parts
}

// hasPart reports whether part is in text between dividers.
func hasPart(text, part string) bool {
	const dividers = ` :/=,;&?@"'|`
	before, after, found := strings.Cut(text, part)
	return found && (before == "" || strings.Contains(dividers, before[len(before)-1:])) && (after == "" || strings.Contains(dividers, after[:1]))
}
