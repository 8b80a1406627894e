package learn

import (
	"fmt"
	"strings"

	"github.com/mcpconform/conform/internal/sample"
)

const maxQuoted = 240

// explain says why a step is not good enough, and which lines of conform.yaml would mend that.
func (s *search) explain(at *step) (reason, remedy string) {
	tool := fmt.Sprintf("tools:\n  %s:\n", sample.Encode(s.in.Tool.Name))
	said := summary(at)
	switch {
	case at.good && at.reached():
		return "", ""
	case at.good:
		return "it answered without calling an upstream", ""
	case !at.reached() && s.arguments.schema.Cut():
		reason = fmt.Sprintf("its inputSchema needs more than the limit of %d levels or %d values", sample.MaxDepth, sample.MaxValues)
		return reason, tool + "    arguments: {} # arguments that it accepts"
	case !at.reached():
		reason = "it failed before calling an upstream: " + said
		if at.endless {
			reason = "it gave no result and called no upstream"
		}
		return reason, tool + fmt.Sprintf("    arguments: %s # change these to values that it accepts", s.madeUp(at))
	case at.endless && at.polled != nil:
		return "it kept polling " + at.polled.Route.String(), tool + fmt.Sprintf(
			"    job:\n      poll: %s\n      done: {} # the API's reply for a finished job", sample.Encode(at.polled.Route.String()))
	}
	route := at.exchanges[len(at.exchanges)-1].Route.String()
	reason = fmt.Sprintf("it failed after the reply to %s: %s", route, said)
	if at.endless {
		reason = "it gave no result after the reply to " + route
	}
	return reason, tool + fmt.Sprintf(
		"    stubs:\n      - route: %s\n        body: {} # what the API really answers", sample.Encode(route))
}

// madeUp leaves out the arguments from the config, which may hold a credential.
func (s *search) madeUp(at *step) []byte {
	object := decodeObject(at.arguments)
	for name := range s.arguments.given {
		delete(object, name)
	}
	if text := sample.Encode(object); len(text) <= 2*maxQuoted {
		return text
	}
	return []byte("{}")
}

func summary(at *step) string {
	text := "the server exited (" + at.history.Exit + ")"
	if result := at.history.Result(); result != nil {
		text = result.Text
	}
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > maxQuoted {
		return string(line[:maxQuoted]) + "…"
	}
	return string(line)
}
