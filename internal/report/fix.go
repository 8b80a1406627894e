package report

import (
	"fmt"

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
	fitted, advice := r.fitted(result), r.language.Advice(declared)
	switch {
	case fitted.Replaces:
		return fitted.Text
	case fitted.InLibrary:
		return fitted.Text + " " + declared.Fix.Summary
	case fitted.Text != "":
		return declared.Fix.Summary + " " + fitted.Text
	case advice != "":
		return fmt.Sprintf("%s In %s: %s", declared.Fix.Summary, r.language, advice)
	}
	return declared.Fix.Summary
}

func (r *Report) fitted(result gate.Result) fix.Fitted {
	return fix.For(result.Check, r.historyOf(result), r.Run.Server.Libraries)
}

// codeFor is the command that prints a fix as code in the server's language, or empty if there is none.
func (r *Report) codeFor(result gate.Result) string {
	fitted := r.fitted(result)
	if fitted.Replaces || fitted.InLibrary || result.Verdict == check.Inconclusive || len(fix.Snippets(result.Check, r.language)) == 0 {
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
