package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// MaskPattern matches what stands for a credential in masked text. Its group is the credential's name.
var MaskPattern = regexp.MustCompile(`<secret:([^<>\s]+)>`)

var notInName = regexp.MustCompile(`[<>\s"\\]+`)

func maskName(name string) string {
	return cmp.Or(notInName.ReplaceAllString(strings.TrimLeft(name, "-"), "_"), positional)
}

func maskOf(name string) string { return "<secret:" + name + ">" }

// needle is one encoding of a credential to search for.
type needle struct {
	text, mask string
	// labels are the words, such as a variable's name, after which a short or plain value is known to be the
	// credential.
	labels             []string
	short, plain, user bool
}

func (s *Set) rebuild() {
	needles := needlesOf(s.credentials)
	s.needles.Store(&needles)
}

func needlesOf(credentials []*credential) []needle {
	var needles []needle
	for _, c := range credentials {
		mask := maskOf(c.name)
		forms := slices.Clone(c.encodings)
		if isDistinctive(c.value) {
			forms = append(forms, formsOf(c.value)...)
		} else {
			needles = append(needles, needle{text: c.value, mask: mask, labels: c.labels, short: true})
		}
		if plain := unescaped(c.value); plain != c.value && isDistinctive(plain) {
			forms = append(forms, formsOf(plain)...)
		}
		for _, form := range union(forms, nil) {
			plain := plainWord.MatchString(form)
			needles = append(needles, needle{text: form, mask: mask, labels: c.labels, plain: plain, user: c.user})
		}
	}
	return needles
}

// formsOf returns a value as given and in the encodings that servers commonly put it in.
func formsOf(value string) []string {
	query := url.QueryEscape(value)
	forms := []string{value, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(value)}
	// A result is JSON, and its text is often JSON again.
	for _, escaped := range jsonForms(value) {
		forms = append(append(forms, escaped), jsonForms(escaped)...)
	}
	// Logs are masked line by line, and a private key has several.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); looksRandom(line) {
			forms = append(forms, line)
		}
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)), encoding.EncodeToString([]byte(value+":")))
		// Inside a longer text, as in user:password, a value starts at one of three offsets in a group of bytes.
		// The characters at its two ends also hold bits of its neighbours, and are left out.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
			forms = append(forms, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
		}
	}
	return forms
}

// jsonForms returns a value as the encoders of Go, JavaScript, PHP and Python write it in a string.
func jsonForms(value string) []string {
	quoted, _ := json.Marshal(value) // a string always encodes
	htmlSafe := string(quoted[1 : len(quoted)-1])
	plain := htmlUnescaper.Replace(htmlSafe)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < utf8.RuneSelf {
			ascii.WriteRune(rune(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return []string{htmlSafe, plain, strings.ReplaceAll(plain, "/", `\/`), ascii.String()}
}

var htmlUnescaper = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// Mask replaces each credential, as given or in a common encoding, with <secret:NAME>.
func (s *Set) Mask(text string) string { return s.mask("", text) }

// MaskValue masks the value of a variable, flag or header. Knowing the name, it masks short credentials too,
// and leaves a word such as "postgres" alone where it is not the password.
func (s *Set) MaskValue(name, value string) string { return s.mask(name+"=", value) }

func (s *Set) mask(label, value string) string {
	text, from := label+value, len(label)
	return replace(text, from, append(findEach(*s.needles.Load(), text, from), s.late.find(text, from)...))
}

type match struct {
	start, end int
	mask       string
}

// findEach returns where the needles are in text, after the label that fills it up to from.
func findEach(needles []needle, text string, from int) []match {
	var matches []match
	for _, n := range needles {
		needsLabel := n.short || n.plain && from > 0
		for end := from; ; {
			i := strings.Index(text[end:], n.text)
			if i < 0 {
				break
			}
			start := end + i
			end = start + len(n.text)
			before, after := text[:start], text[end:]
			if (!needsLabel || isLabelled(before, after, n.labels)) && (!n.user || !isInAddress(before, after)) {
				matches = append(matches, match{start, end, n.mask})
			}
		}
	}
	return matches
}

// replace returns the text after from, with a mask in place of each match.
func replace(text string, from int, matches []match) string {
	if len(matches) == 0 {
		return text[from:]
	}
	for _, at := range MaskPattern.FindAllStringIndex(text[from:], -1) { // so that masking twice changes nothing
		start, end := from+at[0], from+at[1]
		matches = append(matches, match{start, end, text[start:end]})
	}
	// The longest goes first, or a credential that starts with another would be left half visible.
	slices.SortStableFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	var masked strings.Builder
	last := ""
	for _, m := range matches {
		if m.end <= from {
			continue
		}
		if m.start >= from || m.mask != last {
			masked.WriteString(text[from:max(from, m.start)] + m.mask)
		}
		from, last = m.end, m.mask
	}
	return masked.String() + text[from:]
}

var restOfHost = regexp.MustCompile(`^\.[a-z]`)

// isInAddress reports whether the text between before and after is part of a path or a host name. A user name is not
// masked there, so that routes stay the same once a login has been seen, and still match the config's patterns.
func isInAddress(before, after string) bool {
	return strings.HasSuffix(before, "/") && !strings.HasPrefix(after, ":") || restOfHost.MatchString(after)
}

// isLabelled reports whether a whole word, between before and after, is given as the value of one of the labels.
func isLabelled(before, after string, labels []string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	lead := strings.TrimRight(before, ` :="'\/{`)
	if unicode.IsLetter(next) || unicode.IsDigit(next) {
		return false
	}
	divider := before[len(lead):]
	return slices.ContainsFunc(labels, func(label string) bool {
		switch {
		case label == "": // a URL with a password and no user
			return strings.HasSuffix(divider, "/:") && next == '@'
		case divider == "/": // Oracle's user/password@host, but no path
			return strings.HasSuffix(lead, label) && next == '@'
		}
		return divider != "" && divider != "://" && strings.HasSuffix(lead, label)
	})
}

// Keep masks text, and then cuts it to at most limit bytes of valid UTF-8.
func (s *Set) Keep(text string, limit int) string { return Cut(s.Mask(text), limit) }

// Cut shortens masked text to at most limit bytes of valid UTF-8. It copies, so that the long original can be freed.
func Cut(masked string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(masked[:min(len(masked), limit)], "?"))
}

// NamesIn lists the credentials that were masked in text, sorted.
func NamesIn(masked string) []string {
	var names []string
	for _, match := range MaskPattern.FindAllStringSubmatch(masked, -1) {
		names = append(names, match[1])
	}
	return union(names, nil)
}
