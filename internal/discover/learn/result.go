package learn

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

var (
	opensAsError = regexp.MustCompile(`(?i)^\W*(mcp error|((internal|unexpected|unknown) )?\w*(error|exception)\b|❌|failed\b|invalid\b|missing\b|unable to|could not|cannot\b|an? (\w+ )?error\b|(\w+ ){1,4}(error|failed)\s*[:(])`)
	crashed      = regexp.MustCompile(`Cannot (read|destructure) propert|is not (a function|iterable)|Traceback \(most recent|"code":\s*"invalid_type"`)
	asksForInput = regexp.MustCompile(`(?i)\b(is|are) required|\bmust (be|provide|specify)|please (provide|specify)|at least one`)
	subjectWords = regexp.MustCompile(`^\pL+ \pL+ \pL+`)
	errorClass   = regexp.MustCompile(`^\w*(Error|Exception)$`)
)

// readsAsError reports whether a result without isError is an error message all the same.
func readsAsError(text string, reached bool) bool {
	if value, err := sample.Decode([]byte(text)); err == nil && json.Valid([]byte(text)) {
		if quoted, ok := value.(string); ok {
			return readsAsError(quoted, reached)
		}
		return dumpsError(asObject(value))
	}
	start := text[:min(len(text), 300)]
	return opensAsError.MatchString(start) || crashed.MatchString(start) || !reached && asksForInput.MatchString(start)
}

// opensWithSubject reports whether a result begins by naming what the tool is about, as "Failed workflow run 7" does
// for a tool that is described as showing a failed workflow run.
func opensWithSubject(text string, tool Tool) bool {
	opening := subjectWords.FindString(text)
	return opening != "" && strings.Contains(strings.ToLower(tool.Description), strings.ToLower(opening)) &&
		!slices.Contains(sample.Words(opening), "to")
}

// dumpsError reports whether an object says that the call failed, or is itself an exception.
func dumpsError(fields map[string]any) bool {
	set := func(name string) bool {
		return !slices.Contains([]string{"null", "false", `""`, "{}", "[]", "0"}, string(sample.Encode(fields[name])))
	}
	name, _ := fields["name"].(string)
	message, _ := fields["message"].(string)
	stack, _ := fields["stack"].(string)
	return set("error") || fields["success"] == false || fields["status"] == "error" || fields["isError"] == true ||
		errorClass.MatchString(name) || crashed.MatchString(message) || strings.Contains(stack, "\n    at ")
}

// blank reports whether a result is what is printed for a missing value, or by JavaScript for an Error.
func blank(text string) bool {
	text = strings.TrimSpace(text)
	return slices.Contains([]string{"{}", "[object Object]", "null", "undefined"}, text)
}

// saysNothing reports whether there is a result, and all of it is blank.
func (at *step) saysNothing() bool {
	result := at.history.Result()
	return result != nil && blank(result.Text) && result.Size <= len(result.Text)
}

// drewBlank reports whether the result is blank although the replies had content.
func (at *step) drewBlank() bool {
	return at.saysNothing() && slices.ContainsFunc(at.exchanges, func(e history.Exchange) bool {
		return e.Reply != "" && !blank(e.Reply) && !at.replies.Fixed(e)
	})
}

// asides reads what a server said of a call outside its result's text: the errors that it logged to the client, and
// whether it set isError under Python's spelling, which no client reads.
func asides(h *history.History) (logged string, flagged bool) {
	for _, frame := range h.Frames {
		var message struct {
			Method string
			Params struct {
				Level string
				Data  any
			}
			Result struct {
				IsError bool `json:"is_error"`
			}
		}
		if json.Unmarshal([]byte(frame.Raw), &message) != nil {
			continue
		}
		flagged = flagged || message.Result.IsError
		if message.Method == "notifications/message" && message.Params.Level == "error" {
			text, ok := message.Params.Data.(string)
			if !ok {
				text = unwrap(string(sample.Encode(message.Params.Data)))
			}
			logged += text + "\n"
		}
	}
	return logged, flagged
}

// unwrap adds the strings inside a JSON text to it, since an error is often quoted in one.
func unwrap(text string) string {
	value, err := sample.Decode([]byte(text))
	if err != nil {
		return text
	}
	var all strings.Builder
	sample.Walk(value, func(_ []string, inner any) {
		if quoted, ok := inner.(string); ok && strings.ContainsAny(quoted, "\"\n") {
			all.WriteString(quoted + "\n")
		}
	})
	return all.String() + text
}

// unsetInURL is what a missing value becomes in a URL that JavaScript or Python builds, after the word before it. In a
// query, null is a usual value, and some SDKs print their options there.
var unsetInURL = regexp.MustCompile(`([\w-]*)(?:[/=](undefined|None)|/(null|(?:\[|%5B)object(?:%20| )Object(?:\]|%5D)))` +
	`(?:[/?&.]|$)`)

func (at *step) firstUnset() *history.Exchange {
	isUnset := func(match []string) bool {
		return !strings.Contains(string(at.arguments), `"`+match[2]+match[3]+`"`)
	}
	for i, e := range at.exchanges {
		if e.Start <= at.history.Result().At && slices.ContainsFunc(unsetInURL.FindAllStringSubmatch(e.URL, -1), isUnset) {
			return &at.exchanges[i]
		}
	}
	return nil
}

// maxFurtherCalls bounds the calls that try to get past a result which says that a lookup found nothing.
const maxFurtherCalls = 12

var saysMissing = regexp.MustCompile(`(?i)^[^{\[].{0,200}\bnot (be )?(exist|found)\b.{0,100}$`)

// goFurther is for a tool that ends early and says, with no error, that something was not found. It returns a step
// whose reply satisfied that lookup, or else the same step.
func (s *search) goFurther(at *step) *step {
	if !at.good || !at.reached() || !saysMissing.MatchString(at.text) {
		return at
	}
	observe, budget := s.observe, s.budget
	defer func() { s.observe, s.budget = observe, max(budget, s.attempts+polishing) }()
	s.budget = s.attempts + maxFurtherCalls
	s.observe = func(c candidate) (*step, error) {
		next, err := observe(c)
		if err == nil && next.text == at.text {
			next.good = false
		}
		return next, err
	}
	refused := *at
	refused.good = false
	if further := s.searchFrom(&refused); further != nil && len(further.routes()) >= len(at.routes()) {
		return further
	}
	return at
}
