package check

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// cause is a reason for failure that needs its own action.
type cause struct {
	name string
	// code is the reference's word for it, and words is how prose may name it.
	code  string
	words *regexp.Regexp
}

func newCause(name, code, words string) cause {
	return cause{name, code, regexp.MustCompile("(?i)" + words)}
}

// causes maps scenarios to what they stand for.
var causes = map[string]cause{
	"401-everywhere": newCause("401", "AUTH_FAILURE", `\b401\b|auth|credential|api.?key|token|sign.?in|log.?in`),
	"402-forever":    newCause("402", "QUOTA_EXHAUSTED", `\b402\b|pay|quota|credit|billing|balance|plan`),
	"403-forever":    newCause("403", "AUTH_FAILURE", `\b403\b|forbidden|permission|scope|denied|not allowed|auth`),
	"413-forever":    newCause("413", "PAYLOAD_TOO_LARGE", `\b413\b|too.(large|big|long)|size`),
	"415-forever":    newCause("415", "UNSUPPORTED_MEDIA", `\b415\b|media|format|content.type|unsupported`),
	"429-forever":    newCause("429", "RATE_LIMITED", `\b429\b|rate.?limit|too many|throttl`),
	"504-everywhere": newCause("504", "UPSTREAM_TIMEOUT", `\b504\b|time.?out|timed.out|in time|too long`),
	"refused":        newCause("a refused connection", "NETWORK_UNREACHABLE", `connect|network|reach|refused|offline`),
}

// byCause wraps a judge of one cause's error. It also gets the errors of the causes that need another action.
func byCause(judge func(c cause, result *history.Result, others []*history.Result) outcome) func(subject, trial) outcome {
	return func(s subject, h trial) outcome {
		c, ok := causes[h.Scenario]
		switch {
		case !ok:
			return outcome{}
		case h.Result() == nil:
			return noResult(h)
		case !h.Result().Failed():
			return outcome{}
		}
		var others []*history.Result
		for _, other := range s.trials {
			if rival, ok := causes[other.Scenario]; ok && rival.code != c.code && other.Fired && other.Result().Failed() {
				others = append(others, other.Result())
			}
		}
		return judge(c, h.Result(), others)
	}
}

var (
	codeField   = regexp.MustCompile(`(?i)"\w*(?:code|status|type|kind|reason|category)"\s*:\s*"?([\w.-]+)`)
	leadingCode = regexp.MustCompile(`^(?i:error:? )?\W{0,2}([A-Z]{2,}(?:_[A-Z0-9]+)+|[a-z]+(?:_[a-z]+)+[\]:])`)
)

// codesOf returns what a program could switch on. The mock's own "error" and JSON-RPC's general codes tell nothing.
func codesOf(result *history.Result) []string {
	var codes []string
	for _, match := range codeField.FindAllStringSubmatch(result.Details+"\n"+result.Text, -1) {
		if !slices.Contains([]string{"error", "null", "text"}, match[1]) {
			codes = append(codes, match[1])
		}
	}
	if match := leadingCode.FindStringSubmatch(result.Text); match != nil {
		codes = append(codes, strings.TrimRight(match[1], "]:"))
	}
	if result.RPCError && result.RPCCode != 0 && result.RPCCode > -32600 && result.RPCCode != -32000 {
		codes = append(codes, strconv.Itoa(result.RPCCode))
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

func judgeCode(c cause, result *history.Result, others []*history.Result) outcome {
	codes := codesOf(result)
	if len(codes) == 0 {
		return broken("The error has no machine-readable code.")
	}
	if slices.Contains(codes, c.code) {
		return pass("Its code is %s.", c.code)
	}
	for _, other := range causes {
		if slices.Contains(codes, other.code) && !slices.Contains(codes, c.name) {
			return broken("The code does not fit the cause: %s should be %s.", c.name, c.code)
		}
	}
	if slices.ContainsFunc(others, func(other *history.Result) bool { return slices.Equal(codesOf(other), codes) }) {
		return broken("The same code, %s, stands for causes that need different actions.", quote(strings.Join(codes, ", ")))
	}
	return pass("Its code, %s, tells this cause from the others.", quote(strings.Join(codes, ", ")))
}

func judgeActionable(c cause, result *history.Result, others []*history.Result) outcome {
	prose, _, _ := strings.Cut(result.Text, "\n    at ") // a trace is full of words like "connect"
	switch {
	case !c.words.MatchString(prose):
		return broken("After %s, the error does not name the cause: %s", c.name, quote(result.Text))
	case slices.ContainsFunc(others, func(other *history.Result) bool { return other.Text == result.Text }):
		return broken("Causes that need different actions read the same: %s", quote(result.Text))
	}
	return pass("The error names the cause.")
}
