package report

import (
	"fmt"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/report/fix"
)

// fixFor says how to pass the check of a result. An inconclusive result's own message says what to do.
func (r *Report) fixFor(result gate.Result) string {
	if result.Verdict == check.Inconclusive {
		return ""
	}
	declared, _ := check.ByID(result.Check)
	parts := []string{declared.Fix.Summary}
	if setting := r.librarySetting(result); setting != "" {
		parts = append([]string{setting}, parts...)
	} else if advice := r.language.Advice(declared); advice != "" {
		parts = append(parts, fmt.Sprintf("In %s: %s", r.language, advice))
	}
	return strings.Join(parts, " ")
}

// librarySetting is for a retry that the server's own code may have no part in.
func (r *Report) librarySetting(result gate.Result) string {
	switch h := r.historyOf(result); {
	case h != nil && result.Check == "mutation.once":
		return fix.Resending(h)
	case h != nil && result.Check == "retry-after.honored":
		return fix.RetryingEarly(h)
	}
	return ""
}

// codeFor is the command that prints a fix as code in the server's language, or empty if there is none.
func (r *Report) codeFor(result gate.Result) string {
	if result.Verdict == check.Inconclusive || len(fix.Snippets(result.Check, r.language)) == 0 || r.librarySetting(result) != "" {
		return ""
	}
	return fmt.Sprintf("conform checks %s --language %s", result.Check, r.language.Flag())
}

// htmlFix is a check's advice for one language.
type htmlFix struct {
	Language fix.Language
	Advice   string
	Snippets []fix.Snippet
}

// fixesOf puts the server's language first. Where that is known, the others have no code.
func (r *Report) fixesOf(c check.Check) []htmlFix {
	var fixes []htmlFix
	for _, language := range fix.Languages(r.language) {
		one := htmlFix{Language: language, Advice: language.Advice(c)}
		if r.language == "" || r.language == language {
			one.Snippets = fix.Snippets(c.ID, language)
		}
		fixes = append(fixes, one)
	}
	return fixes
}
