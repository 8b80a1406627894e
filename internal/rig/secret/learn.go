package secret

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/convention"
)

var (
	// ownerName is a name that a credential of the sender has. Others that end alike, such as page_token, sell_token
	// and project_key, mostly hold data.
	ownerName = regexp.MustCompile(`^(x )?(key|token|auth|assertion|client assertion)$|` +
		`(access|refresh|auth|api|bearer|private|personal|bot|app|user|id) ?token$|(app|application|consumer) ?key$`)
	sessionCookie = regexp.MustCompile(`sess|sid$|auth|token|jwt`)
	// The fields of a signed URL are made to be handed on, and the token of a temporary AWS key is useless alone.
	signedURLField = regexp.MustCompile(`\b(sig|signature|exp|expires|expiry)$`)
	// CSRF tokens show where a request came from, and page tokens where a list goes on.
	grantsNothing = regexp.MustCompile(`[cx]srf|amz security token|\b(page|next|continuation|sync|cursor)\b`)
)

// sighting is a value in a request that may be a credential.
type sighting struct {
	credential
	// needsRepeat says that the server may have generated the value for one call, as it may a new user's password.
	// Its certainty holds only once another trial has sent the same.
	needsRepeat bool
}

// Learn finds the credentials in a request that the server sent upstream, whether or not conform gave them to it.
// trial is any number that differs from trial to trial. What [Set.Supply] was given does not count.
func (s *Set) Learn(request convention.Request, trial uint64) {
	s.Observe(request.Header)
	parameters := convention.ParametersOf(request, func(name string) bool {
		return name == "grant_type" || mayNameCredential(name) && !isListed(s.notSecrets, name)
	})
	signsIn := slices.ContainsFunc(parameters, func(p convention.Parameter) bool { return p.Name == "grant_type" })
	signed := false
	for name := range request.Query {
		signed = signed || signedURLField.MatchString(wordsOf(name))
	}
	inHeader := slices.ContainsFunc(parameters, func(p convention.Parameter) bool {
		return p.InHeader && slices.ContainsFunc(sightingsIn(p, signsIn), func(seen sighting) bool { return seen.certainty == certain })
	})
	for _, p := range parameters {
		for _, seen := range sightingsIn(p, signsIn) {
			words := wordsOf(p.Name)
			// Where a header signs the request in, a field that is only named "key" or "token" mostly holds data.
			if signed && p.InQuery && !isKeyName(words) || inHeader && !p.InHeader && (words == "key" || words == "token") {
				seen.certainty = possible
			}
			s.learn(seen, trial)
		}
	}
}

func mayNameCredential(name string) bool {
	words := wordsOf(name)
	return credentialName.MatchString(words) || ambiguousName.MatchString(words) || ownerName.MatchString(words)
}

// isKeyName reports whether the words of a name, such as "api key", leave no doubt about what it holds.
func isKeyName(words string) bool {
	return credentialName.MatchString(words) && !strings.HasSuffix(words, "token")
}

func sightingsIn(p convention.Parameter, signsIn bool) []sighting {
	words := wordsOf(p.Name)
	switch {
	case p.InHeader && words == "cookie":
		return inCookies(p.Value)
	case p.InHeader && strings.HasSuffix(words, "authorization"):
		return inAuthorization(p.Name, p.Value)
	case p.Name == "grant_type":
		return nil
	}
	seen, found := named(p.Name, p.Value[len(leadingScheme.FindString(p.Value)):])
	if !found {
		return nil
	}
	// Headers are not for data, so X-Vendor-Token is a credential where vendor_token need not be.
	if p.InHeader && credentialName.MatchString(words) && !grantsNothing.MatchString(words) {
		seen.certainty = certain
	}
	seen.needsRepeat = !signsIn && (!isKeyName(words) || !p.InHeader && !p.InQuery)
	return []sighting{seen}
}

// named judges a value by the name of its field.
func named(name, value string) (sighting, bool) {
	words := wordsOf(name)
	seen := sighting{credential: credential{name: name, value: value, labels: []string{name}}}
	switch {
	case onOrOff.MatchString(value) || location.MatchString(value):
		return seen, false
	case grantsNothing.MatchString(words) || referenceName.MatchString(words):
		return seen, looksRandom(value)
	case isKeyName(words), ownerName.MatchString(words) && (credentialName.MatchString(words) || looksRandom(value)):
		seen.certainty = certain
		return seen, true
	}
	return seen, looksRandom(value) || credentialName.MatchString(words) && isDistinctive(value)
}

func inCookies(header string) []sighting {
	var found []sighting
	for cookie := range strings.SplitSeq(header, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(cookie), "=")
		seen := sighting{credential{name: name, value: strings.Trim(value, `"`), labels: []string{name}}, true}
		words := wordsOf(name)
		if (sessionCookie.MatchString(words) || isKeyName(words)) && !grantsNothing.MatchString(words) {
			seen.certainty = certain
		}
		if looksRandom(value) || seen.certainty == certain && isDistinctive(value) {
			found = append(found, seen)
		}
	}
	return found
}

// authParameter is an auth-param of RFC 9110, section 11.2. It ends at a slash, where the scope of an AWS key begins.
var authParameter = regexp.MustCompile(`([\w-]+)=(?:"([^"]+)"|([^\s,"=/]+))`)

func inAuthorization(header, value string) []sighting {
	scheme, token, hasScheme := strings.Cut(value, " ")
	if !hasScheme {
		scheme, token = header, value
	}
	whole := credential{name: header, value: strings.TrimSpace(token), certainty: certain, labels: []string{scheme}}
	login, err := base64.StdEncoding.DecodeString(token)
	user, password, isLogin := strings.Cut(string(login), ":")
	if strings.EqualFold(scheme, "Basic") && err == nil && isLogin {
		// Many APIs take the key as the user, with an empty or a fixed password.
		if !looksRandom(password) && (looksRandom(user) || !isDistinctive(password)) {
			password, user = user, scheme
		}
		whole.value, whole.labels, whole.encodings = password, []string{user}, []string{token}
		return []sighting{{credential: whole}}
	}
	parameters := authParameter.FindAllStringSubmatch(token, -1)
	// Some tokens have an equals sign in the middle.
	if parameters == nil || strings.EqualFold(scheme, "Bearer") || looksRandom(parameters[0][1]) {
		return []sighting{{credential: whole}}
	}
	var found []sighting
	for _, match := range parameters {
		seen, is := named(match[1], match[2]+match[3])
		if len(parameters) > 1 {
			seen.certainty = possible // the secret of a signature is not sent, only the ids of its keys
		}
		if is && mayNameCredential(seen.name) && !signedURLField.MatchString(wordsOf(seen.name)) {
			found = append(found, seen)
		}
	}
	return found
}

// learnedValue is a credential that the server was not given.
type learnedValue struct {
	name      string
	certainty certainty
	// trial is the first that sent it.
	trial uint64
}

// fullyEncoded is how many values of one field are looked for in every encoding. A field with more holds a new value
// in each request, as a signature does, and all encodings of thousands of those would fill the memory.
const fullyEncoded = 32

func (s *Set) learn(seen sighting, trial uint64) {
	if seen.value == "" || onOrOff.MatchString(seen.value) || s.supplied.holds(seen.value) {
		return
	}
	// A word such as "undefined" is masked only after its label, and is never taken for a leak.
	ordinary := !isDistinctive(seen.value) || plainWord.MatchString(seen.value)
	switch {
	case ordinary:
		seen.certainty = possible
	case len(seen.value) < shortestUnique:
		seen.certainty = min(seen.certainty, likely)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if given := s.givenAs(seen.value); given != nil {
		if !seen.needsRepeat && given.value == seen.value && !given.user {
			given.certainty = max(given.certainty, seen.certainty)
		}
		return
	}
	if seen.needsRepeat && s.settingWith(seen.value) != "" {
		seen.certainty = possible // every trial sends the same setting, so a repeat shows nothing
	}
	known := s.learned[seen.value]
	if known == nil {
		field := maskName(seen.name)
		s.valuesOf[field]++
		if ordinary && s.valuesOf[field] > fullyEncoded {
			return
		}
		known = &learnedValue{name: s.learnedName(seen.value, field), trial: trial}
		s.learned[seen.value] = known
		s.late.add(seen.credential, known.name, ordinary, s.valuesOf[field] <= fullyEncoded)
	}
	if !seen.needsRepeat || known.trial != trial {
		known.certainty = max(known.certainty, seen.certainty)
	}
}

// givenAs returns the credential from the server's settings that a value is or holds, or nil.
func (s *Set) givenAs(value string) *credential {
	for _, c := range s.credentials {
		holds := c.certainty > possible && isDistinctive(c.value) && hasPart(value, c.value)
		if holds || c.value == value || unescaped(c.value) == value {
			return c
		}
	}
	return nil
}

// settingWith returns the name of the setting that has this value, or "".
func (s *Set) settingWith(value string) string {
	if i := slices.IndexFunc(s.given, func(given setting) bool { return given.value == value }); i >= 0 {
		return s.given[i].name
	}
	return ""
}

// learnedName gives each value a mask of its own, so that checks can still tell two values apart.
// A setting that the name of its variable did not give away keeps that name.
func (s *Set) learnedName(value, field string) string {
	if setting := s.settingWith(value); setting != "" {
		field = maskName(setting)
	} else if n := s.valuesOf[field]; n > 1 {
		field = fmt.Sprint(field, "_", n)
	}
	name := s.unusedName(field)
	s.learnedNames[name] = true
	return name
}
