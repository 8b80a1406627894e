// Package secret finds the credentials given to a server, and masks them in text.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
)

var (
	// TOKEN_URL and KEY_FILE say where a credential is, and may well appear in an error.
	locationName = regexp.MustCompile(`(?i)(url|uri|endpoint|file|path|dir)$`)
	location     = regexp.MustCompile(`^(https?://|\$\{|[~.]*/)`)
	schemeToken  = regexp.MustCompile(`(?i)\b(?:bearer|basic|token) ([\w.~+/=-]+)`)
	plainWord    = regexp.MustCompile(`^[A-Za-z][a-z]{0,13}$`)
)

// MaskPattern matches what stands for a credential in masked text. Its group is the credential's name.
var MaskPattern = regexp.MustCompile(`<secret:([^<>\s]+)>`)

// Set holds the credentials of one server.
type Set struct {
	listed   []string
	nameOf   map[string]string
	replacer *strings.Replacer
}

// Find collects credentials from a server's environment, flags, URL and headers.
func Find(server config.Server) *Set {
	s := &Set{listed: server.Secrets, nameOf: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(server.Credentials)) {
		s.consider(name, server.Credentials[name])
	}
	for _, values := range slices.Concat([]map[string]string{server.Env, server.Headers}, server.Users) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			s.consider(name, values[name])
		}
	}
	for i, word := range server.Command {
		if name, value, ok := strings.Cut(word, "="); ok {
			s.consider(name, value)
		} else if strings.HasPrefix(word, "-") && i+1 < len(server.Command) && !strings.HasPrefix(server.Command[i+1], "-") {
			s.consider(word, server.Command[i+1])
		}
		s.embedded("argument", word)
	}
	s.embedded("url", server.URL)
	s.replacer = s.newReplacer()
	return s
}

func (s *Set) consider(name, value string) {
	listed := slices.ContainsFunc(s.listed, func(other string) bool {
		return strings.EqualFold(strings.TrimLeft(other, "-"), strings.TrimLeft(name, "-"))
	})
	if listed || config.NamesCredential(name) && (!locationName.MatchString(name) || !location.MatchString(value)) {
		s.add(name, value)
	}
	s.embedded(name, value)
}

// embedded finds a credential inside a longer value: after "Bearer", or in a URL.
func (s *Set) embedded(name, value string) {
	for _, match := range schemeToken.FindAllStringSubmatch(value, -1) {
		if !plainWord.MatchString(match[1]) {
			s.add(name, match[1])
		}
	}
	if parsed, err := url.Parse(value); err == nil && parsed.Host != "" {
		password, _ := parsed.User.Password()
		s.add(name, password)
		query := parsed.Query()
		for _, parameter := range slices.Sorted(maps.Keys(query)) {
			if config.NamesCredential(parameter) {
				s.add(parameter, query.Get(parameter))
			}
		}
	}
}

func (s *Set) add(name, value string) {
	if value = strings.TrimSpace(value); len(value) >= config.ShortestCredential && s.nameOf[value] == "" {
		s.nameOf[value] = strings.Join(strings.Fields(strings.TrimLeft(name, "-")), "_")
	}
}

func (s *Set) newReplacer() *strings.Replacer {
	masks := map[string]string{}
	for value, name := range s.nameOf {
		quoted, _ := json.Marshal(value) // a string always encodes
		escaped := string(quoted[1 : len(quoted)-1])
		for _, form := range []string{
			value, escaped, strings.ReplaceAll(escaped, "/", `\/`), url.QueryEscape(value), url.PathEscape(value),
			base64.StdEncoding.EncodeToString([]byte(value)), base64.StdEncoding.EncodeToString([]byte(value + ":")),
		} {
			masks[form] = "<secret:" + name + ">"
		}
	}
	// The longest goes first, or a credential that starts with another would be left half visible.
	var pairs []string
	for _, form := range slices.SortedFunc(maps.Keys(masks), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, form, masks[form])
	}
	return strings.NewReplacer(pairs...)
}

// Mask replaces each credential, as given or in a common encoding, with <secret:NAME>.
func (s *Set) Mask(text string) string { return s.replacer.Replace(text) }

// Keep masks text, and then cuts it to at most limit bytes of valid UTF-8.
func (s *Set) Keep(text string, limit int) string { return Cut(s.Mask(text), limit) }

// Cut shortens masked text to at most limit bytes of valid UTF-8, in memory of its own.
func Cut(masked string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(masked[:min(len(masked), limit)], "?"))
}

// Names lists the credentials, sorted.
func (s *Set) Names() []string { return slices.Compact(slices.Sorted(maps.Values(s.nameOf))) }

// PlainWords names the credentials whose value, such as "password", could appear in any text.
func (s *Set) PlainWords() []string {
	var names []string
	for value, name := range s.nameOf {
		if plainWord.MatchString(value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// NamesIn lists the credentials that were masked in text, sorted.
func NamesIn(masked string) []string {
	var names []string
	for _, match := range MaskPattern.FindAllStringSubmatch(masked, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}
