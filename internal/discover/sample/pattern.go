package sample

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// Go has no lookaround, so the rest of such a pattern is satisfied alone.
	lookaround    = regexp.MustCompile(`\(\?<?[=!](?:[^()\\]|\\.|\([^()]*\))*\)`)
	unicodeEscape = regexp.MustCompile(`\\u([0-9a-fA-F]{4})`)
)

// matching returns likely if the pattern allows it or cannot be read, and otherwise a string that it does allow.
func matching(pattern, likely string, shortest, longest, serial int) string {
	if len(pattern) > maxLength {
		return likely
	}
	pattern = unicodeEscape.ReplaceAllString(lookaround.ReplaceAllString(pattern, ""), `\x{$1}`)
	compiled, err := regexp.Compile(pattern)
	if err != nil || compiled.MatchString(likely) {
		return likely
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return likely
	}
	best := likely
	for _, stretch := range []int{5, shortest, 0, 1} {
		w := patternWriter{stretch: stretch, digits: strconv.Itoa(serial)}
		w.write(tree)
		if text := w.String(); compiled.MatchString(text) {
			best = text
			if length := utf8.RuneCountInString(text); length >= max(shortest, 1) && length <= longest {
				break
			}
		}
	}
	return best
}

type patternWriter struct {
	strings.Builder
	// stretch is how often a single character is repeated where the pattern leaves that open.
	stretch int
	digits  string
	used    int
	steps   int
}

func (w *patternWriter) write(node *syntax.Regexp) {
	if w.steps++; w.steps > 8*maxLength || w.Len() > maxLength {
		return
	}
	switch node.Op {
	case syntax.OpLiteral:
		w.WriteString(string(node.Rune))
	case syntax.OpCharClass:
		w.WriteRune(w.pick(node.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.WriteByte('a')
	case syntax.OpCapture, syntax.OpAlternate:
		w.write(node.Sub[0])
	case syntax.OpConcat:
		for _, part := range node.Sub {
			w.write(part)
		}
	case syntax.OpStar:
		w.repeat(node.Sub[0], 0, maxLength)
	case syntax.OpPlus:
		w.repeat(node.Sub[0], 1, maxLength)
	case syntax.OpRepeat:
		if node.Max < 0 {
			node.Max = maxLength
		}
		w.repeat(node.Sub[0], node.Min, node.Max)
	default: // anchors, and optional parts
	}
}

func (w *patternWriter) repeat(node *syntax.Regexp, least, most int) {
	count := least
	if node.Op == syntax.OpCharClass || node.Op == syntax.OpAnyCharNotNL {
		count = min(max(least, w.stretch), most)
	}
	for range count {
		w.write(node)
	}
}

// pick prefers the digits of the serial number, so that the value varies with the seed and folds as an id.
func (w *patternWriter) pick(ranges []rune) rune {
	digit := rune(w.digits[w.used%len(w.digits)])
	w.used++
	for _, wanted := range []rune{digit, 'a', 'A', '1'} {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= wanted && wanted <= ranges[i+1] {
				return wanted
			}
		}
	}
	for i := 0; i < len(ranges); i += 2 {
		if first := max(ranges[i], ' '); first <= ranges[i+1] && unicode.IsPrint(first) {
			return first
		}
	}
	return 'a'
}
