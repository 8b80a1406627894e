package check

import (
	"net/http"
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

// causes maps statuses to what they stand for.
var causes = map[int]cause{
	401: newCause("401", "AUTH_FAILURE", `\b401\b|auth|credential|api.?key|token|sign.?in|log.?in`),
	402: newCause("402", "QUOTA_EXHAUSTED", `\b402\b|pay|quota|credit|billing|balance|plan`),
	403: newCause("403", "AUTH_FAILURE", `\b403\b|forbidden|permission|scope|denied|not allowed|auth`),
	413: newCause("413", "PAYLOAD_TOO_LARGE", `\b413\b|too.(large|big|long)|size`),
	415: newCause("415", "UNSUPPORTED_MEDIA", `\b415\b|media|format|content.type|unsupported`),
	429: newCause("429", "RATE_LIMITED", `\b429\b|rate.?limit|too many|throttl`),
	504: newCause("504", "UPSTREAM_TIMEOUT", `\b504\b|time.?out|timed.out|in time|too long`),
	// A refused connection has no status.
	0: newCause("a refused connection", "NETWORK_UNREACHABLE", `connect|network|reach|refused|offline`),
}

// lastingStatus is a trial in which one plain status answers every attempt.
var lastingStatus = forever(func(f fault) bool { return f.Status >= 400 && status(f.Status)(f) })

func causeOf(h trial) (cause, bool) {
	if lastingStatus(h.Steps) {
		c, ok := causes[h.Steps.Faults()[0].Status]
		return c, ok
	}
	return causes[0], unreachable(h.Steps)
}

// errorOf returns a trial's result if that reports a failure. One without isError does if it speaks of trouble more
// than the healthy result.
func (s subject) errorOf(h trial) *history.Result {
	result := h.Result()
	if result.Failed() || result != nil && !s.Fallback && admitsMore(s, result) && !s.recovered(h) {
		return result
	}
	return nil
}

// recovered reports whether the route of a trial's first fault gave a healthy reply later.
func (s subject) recovered(h trial) bool {
	faulted, fired := h.FirstFaulted()
	return fired && slices.ContainsFunc(h.On(faulted.Route), func(e exchange) bool { return e.Start > faulted.Start && !e.Faulted() })
}

// byCause wraps a judge of one cause's error. It also gets the errors of the causes that need another action.
func byCause(judge func(s subject, c cause, result *history.Result, others []*history.Result) outcome) func(subject, trial) outcome {
	return func(s subject, h trial) outcome {
		c, ok := causeOf(h)
		switch {
		case !ok:
			return outcome{}
		case h.Result() == nil:
			return noResult(h)
		case s.errorOf(h) == nil:
			return outcome{}
		}
		var others []*history.Result
		for _, other := range s.where(anyOf(lastingStatus, unreachable)) {
			// A timeout or a refused connection may be told as any other failure of the API is. A 4xx may not.
			isOutage := lastingStatus(other.Steps) && other.Steps.Faults()[0].Status == http.StatusInternalServerError
			if rival, ok := causeOf(other); (ok && rival.code != c.code || isOutage && c.name[0] == '4') && s.errorOf(other) != nil {
				others = append(others, other.Result())
			}
		}
		return judge(s, c, h.Result(), others)
	}
}

// contrasts returns the tool's errors, one for each lasting status that is not the cause or its like.
func (s subject) contrasts(c cause) (results []*history.Result) {
	seen := map[int]bool{}
	for _, h := range s.where(lastingStatus) {
		code := h.Steps.Faults()[0].Status
		if result := s.errorOf(h); result != nil && !seen[code] && causes[code].code != c.code {
			results, seen[code] = append(results, result), true
		}
	}
	return results
}

// prose leaves out a stack trace, which is full of words like "connect".
func prose(result *history.Result) string {
	text, _, _ := strings.Cut(result.Text, "\n    at ")
	return strings.ToLower(text)
}

// namesCause compares an error with those under other statuses. A word for the cause counts only if most of them
// lack it: "Unexpected token" under every status names no 401. An error in other words, or in another language,
// names a status if it reads differently from all the rest.
func (s subject) namesCause(c cause, result *history.Result) bool {
	const enoughToCompare = 3
	contrasts := s.contrasts(c)
	count := func(is func(*history.Result) bool) int {
		return len(slices.DeleteFunc(slices.Clone(contrasts), func(other *history.Result) bool { return !is(other) }))
	}
	for _, word := range c.words.FindAllString(prose(result), -1) {
		if sharing := count(func(other *history.Result) bool { return strings.Contains(prose(other), word) }); 2*sharing < max(1, len(contrasts)) {
			return true
		}
	}
	return c.name != causes[0].name && len(contrasts) >= enoughToCompare && count(result.ReadsLike) == 0
}

var (
	codeField   = regexp.MustCompile(`(?i)"\w*(?:code|status|type|kind|reason|category)"\s*:\s*"?([\w.-]+)`)
	leadingCode = regexp.MustCompile(`^(?i:error:? )?\W{0,2}([A-Z]{2,}(?:_[A-Z0-9]+)+|[a-z]+(?:_[a-z]+)+[\]:])`)
	// SDKs put their own words and a colon before a handler's message. A code that follows them must stand by itself,
	// since the name of a variable can begin a sentence there too.
	wrappedCode = regexp.MustCompile(`^(?:[^:\n]+: )+?\[?([A-Z]{2,}(?:_[A-Z0-9]+)+|[a-z]+(?:_[a-z]+)+)(?:[\]:]| [-(]|$)`)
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
	} else if match := wrappedCode.FindStringSubmatch(result.Text); match != nil {
		codes = append(codes, match[1])
	}
	if result.RPCError && result.RPCCode != 0 && result.RPCCode > -32600 && result.RPCCode != -32000 {
		codes = append(codes, strconv.Itoa(result.RPCCode))
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

func judgeCode(_ subject, c cause, result *history.Result, others []*history.Result) outcome {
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
		return broken("The same code, %s, stands for causes that need different actions. Give %s its own, such as %s.", quote(strings.Join(codes, ", ")), c.name, c.code)
	}
	return pass("Its code, %s, tells this cause from the others.", quote(strings.Join(codes, ", ")))
}

func judgeActionable(s subject, c cause, result *history.Result, others []*history.Result) outcome {
	switch {
	case !s.Succeeded && result.ReadsLike(s.Healthy.Result()):
		return s.untested() // the error is not about the fault
	case !s.namesCause(c, result) && c.code == causes[429].code && s.run.Settings.Limiting != nil:
		return broken("After the API's rate-limit reply, the error does not name the cause: %s", quote(result.Text))
	case !s.namesCause(c, result):
		return broken("After %s, the error does not name the cause: %s", c.name, quote(result.Text))
	case slices.ContainsFunc(others, func(other *history.Result) bool { return other.Text == result.Text }):
		return broken("Causes that need different actions read the same: %s", quote(result.Text))
	}
	return pass("The error names the cause.")
}
