// Package fix fits a check's advice to one server: its language, its client library, and code that is known to pass.
package fix

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/box/libraries"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

// Language is one that the checks have advice for. TypeScript stands for JavaScript too.
type Language string

// The languages.
const (
	Go         Language = "Go"
	TypeScript Language = "TypeScript"
	Python     Language = "Python"
)

// Languages returns them all, with the given one first.
func Languages(first Language) []Language {
	all := []Language{Go, TypeScript, Python}
	if i := slices.Index(all, first); i > 0 {
		return slices.Insert(slices.Delete(all, i, i+1), 0, first)
	}
	return all
}

// Flag is the language as `conform checks --language` takes it.
func (l Language) Flag() string { return strings.ToLower(string(l)) }

// Advice is what a check says of this language, or empty.
func (l Language) Advice(c check.Check) string {
	return map[Language]string{Go: c.Fix.Go, TypeScript: c.Fix.TypeScript, Python: c.Fix.Python}[l]
}

// signs match a word in the name of a product or of a program, such as python-httpx, go-http-client or npx.
var signs = map[Language]*regexp.Regexp{
	Go:         words(`go|golang`),
	TypeScript: words(`node|nodejs|js|mjs|ts|javascript|typescript|undici|axios|got|npx|npm|tsx|bun|deno`),
	Python:     words(`python\w*|py|boto3|botocore|aiohttp|uv|uvx|fastmcp`),
}

func words(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(` + alternatives + `)\b`)
}

// LanguageOf tells a server's language, or returns "". Its requests and its files count for more than the program that
// starts it, since npx and uvx start compiled servers too.
func LanguageOf(run *history.Run) Language {
	for _, tool := range run.Tools {
		if tool.Healthy == nil {
			continue
		}
		for _, e := range tool.Healthy.Exchanges {
			if language := languageIn(e.Products); language != "" {
				return language
			}
		}
	}
	if slices.Contains(run.Server.Libraries, libraries.Go) {
		return Go
	}
	return languageIn(run.Server.Program)
}

func languageIn(names string) Language {
	for _, language := range Languages("") {
		if signs[language].MatchString(names) {
			return language
		}
	}
	return ""
}
