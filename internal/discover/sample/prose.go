package sample

import (
	"regexp"
	"slices"
	"strings"
)

const maxProse = 4096

var (
	listIntro    = regexp.MustCompile(`(?i)(?:(?:valid|allowed|possible|supported|accepted|available) (?:values|options|types)(?: are| include)?|(?:must|should) be one of(?: the following)?|one of:|expected one of)\s*:?\s*\[?([^\n]+)`)
	listItem     = regexp.MustCompile("^\\s*(?:or |and )?[\"'`]?([\\w.:/+-]*\\w)[\"'`]?\\s*(,|\\||or |and |[.\\])]|$)")
	exampleIntro = regexp.MustCompile("(?i)(?:e\\.g\\.?|for example|examples?|such as|like|format)[,: ]+(?:\"([^\"\n]+)\"|'([^'\n]+)'|`([^`\n]+)`|([^\\s,;()]+))")
	quoted       = regexp.MustCompile("(?:^|[\\s(\\[:])[\"'`]([^\\s\"'`]{1,60})[\"'`]")
	address      = regexp.MustCompile(`(?:https?://)?((?:[a-z\d-]+\.)+[a-z]{2,}/[\w./?=&%{}<>:-]*)`)
	placeholder  = regexp.MustCompile(`\{[^}]*\}|<[^>]*>|\.{3}`)
	prefixIntro  = regexp.MustCompile("(?i)(?:starts?|starting|begins?|beginning|prefixed) with:? [\"'`]?([\\w#@:/.-]*[\\w#@:/-])")
)

// Listed returns the values that prose such as "must be one of: a, b" allows.
func Listed(prose string) []string {
	intro := listIntro.FindStringSubmatch(prose[:min(len(prose), maxProse)])
	if intro == nil {
		return nil
	}
	var values []string
	for rest := intro[1]; ; {
		item := listItem.FindStringSubmatch(rest)
		if item == nil {
			return values
		}
		values, rest = append(values, item[1]), rest[len(item[0]):]
		if strings.ContainsAny(item[2], ".])") {
			return values
		}
	}
}

// Suggested returns the values that a description or an error message offers, the likeliest first.
func Suggested(prose string, seed uint64) []string {
	prose = prose[:min(len(prose), maxProse)]
	values := Listed(prose)
	values = values[:min(len(values), 1)]
	for _, match := range address.FindAllStringSubmatch(prose, 2) {
		link := "https://" + strings.TrimRight(placeholder.ReplaceAllString(match[1], Token(seed)), ".:")
		if strings.HasSuffix(link, "=") || strings.HasSuffix(link, "/") {
			link += Token(seed)
		}
		values = append(values, link)
	}
	for _, match := range exampleIntro.FindAllStringSubmatch(prose, 2) {
		values = append(values, strings.TrimRight(strings.Join(match[1:], ""), "."))
	}
	if match := prefixIntro.FindStringSubmatch(prose); match != nil {
		values = append(values, match[1]+Token(seed))
	}
	for _, match := range quoted.FindAllStringSubmatch(prose, 2) {
		values = append(values, match[1])
	}
	var distinct []string
	for _, value := range values {
		// A path outside scratch space could be somebody's real file.
		if value != "" && !slices.Contains(distinct, value) && !strings.HasPrefix(value, "~") && !strings.HasPrefix(value, "/") {
			distinct = append(distinct, value)
		}
	}
	return distinct
}
