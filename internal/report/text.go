package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// How many characters of the server's text are shown. The saved run has the rest.
const (
	maxName    = 120
	maxExcerpt = 100
	maxMessage = 600
)

// Printable spells out what could move the cursor, reorder the line or hide in it.
func Printable(text string) string {
	var out strings.Builder
	for _, char := range text {
		if unicode.IsGraphic(char) {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(char), "'"))
		}
	}
	return out.String()
}

// oneLine makes any text a single printable line.
func oneLine(text string) string { return Printable(strings.Join(strings.Fields(text), " ")) }

// lines makes text printable and keeps its line breaks and indents, which matter in a piece of YAML.
func lines(text string) []string {
	var all []string
	for line := range strings.Lines(strings.TrimRight(text, " \r\n")) {
		all = append(all, Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return all
}

func clip(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "..."
		}
	}
	return text
}

func name(text string) string    { return clip(Printable(text), maxName) }
func excerpt(text string) string { return clip(oneLine(clip(text, 10*maxExcerpt)), maxExcerpt) }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// list joins up to limit names, and counts the rest.
func list(names []string, limit int) string {
	var shown []string
	for i, text := range names {
		if i == limit && len(names)-i > 1 {
			return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-i)
		}
		shown = append(shown, name(text))
	}
	return strings.Join(shown, ", ")
}

func millis(d time.Duration) string {
	return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
}

// moment is a time in a timeline. Milliseconds show the order of a retry and its reply, and minutes a long wait.
func moment(d time.Duration) string {
	if d < time.Minute {
		return millis(d)
	}
	return d.Round(100 * time.Millisecond).String()
}

// span is a length of time in the unit that a person would choose.
func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return millis(d)
	case d < 10*time.Minute:
		return strconv.FormatFloat(d.Round(100*time.Millisecond).Seconds(), 'f', -1, 64) + " s"
	}
	return d.Round(time.Second).String()
}
