package secret

import (
	"net/url"
	"slices"
	"strings"
	"sync"
)

// gram is the length of the starts by which needles are found. It is also the shortest fragment that is masked.
const gram = shortestUnique

// index holds the needles of learned credentials. There may be thousands, so it reads a text once for all of them.
type index struct {
	mu sync.RWMutex
	// short needles are searched for one by one.
	short          []needle
	byStart, byEnd map[string][]needle
	// starts marks the first two bytes of each needle, which saves most look-ups.
	starts [1 << 16]bool
}

func (x *index) add(c credential, name string, needsLabel, everyEncoding bool) {
	forms := append([]string{c.value, url.QueryEscape(c.value)}, c.encodings...)
	if everyEncoding && !needsLabel {
		forms = slices.Concat(forms, formsOf(c.value), formsOf(unescaped(c.value)))
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.byStart == nil {
		x.byStart, x.byEnd = map[string][]needle{}, map[string][]needle{}
	}
	for _, form := range union(forms, nil) {
		n := needle{text: form, mask: maskOf(name), labels: c.labels, short: needsLabel && form == c.value}
		if len(form) < gram || n.short {
			x.short = append(x.short, n)
			continue
		}
		start, end := form[:gram], form[len(form)-gram:]
		x.byStart[start], x.byEnd[end] = append(x.byStart[start], n), append(x.byEnd[end], n)
		x.starts[int(form[0])<<8|int(form[1])] = true
	}
}

// find returns where the needles are in text, after the label that fills it up to from.
func (x *index) find(text string, from int) []match {
	x.mu.RLock()
	defer x.mu.RUnlock()
	matches := findEach(x.short, text, from)
	x.eachStart(text, from, func(at int, n needle) {
		if strings.HasPrefix(text[at:], n.text) {
			matches = append(matches, match{at, at + len(n.text), n.mask})
		}
	})
	return matches
}

func (x *index) eachStart(text string, from int, visit func(at int, n needle)) {
	if len(x.byStart) == 0 {
		return
	}
	for at := from; at+gram <= len(text); at++ {
		if x.starts[int(text[at])<<8|int(text[at+1])] {
			for _, n := range x.byStart[text[at:at+gram]] {
				visit(at, n)
			}
		}
	}
}

// fragmentMask stands for a piece that is too small to say whose it is: keys of one vendor begin alike.
var fragmentMask = maskOf("fragment")

// fragments finds what is left of credentials in a text that was cut before they were known: the start of one at the
// end of the text, or the end of one at the start of a line, since the tails of logs are joined.
func (x *index) fragments(text string) []match {
	x.mu.RLock()
	defer x.mu.RUnlock()
	var matches []match
	found := func(start, end int, n needle) {
		if end-start < 2*gram || 2*(end-start) < len(n.text) {
			n.mask = fragmentMask
		}
		matches = append(matches, match{start, end, n.mask})
	}
	x.eachStart(text, 0, func(at int, n needle) {
		if strings.HasPrefix(n.text, text[at:]) {
			found(at, len(text), n)
		}
	})
	offset := 0
	for line := range strings.Lines(text) {
		// A credential has no spaces, so its end is in the line's first word.
		word, _, _ := strings.Cut(line, " ")
		for end := gram; end <= len(word); end++ {
			for _, n := range x.byEnd[word[end-gram:end]] {
				if strings.HasSuffix(n.text, word[:end]) {
					found(offset, offset+end, n)
				}
			}
		}
		offset += len(line)
	}
	return matches
}
