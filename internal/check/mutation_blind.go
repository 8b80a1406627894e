package check

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

var blindCheck = Check{
	ID: "mutation.blind", Level: Must, reads: onOneRoute(func(f fault) bool { return status(503)(f) || isReset(f) }), perCall: true,
	Expects: "A write that carries data from a read is not sent without it when that read failed.",
	Injects: "503 or a reset for ever, on a read whose data the healthy run wrote back.",
	Why:     "The failed read is taken for an empty one, and the write then replaces all that was there.",
	Ground:  ownPolicy + ", and RFC 9110, section 9.3.4",
	Fix: Fix{
		Summary:    "Fail the call if the read fails. Start from nothing only when the API says that there is nothing, as with 404.",
		Go:         "Return the read's error, instead of going on with the zero value.",
		TypeScript: "In the catch, rethrow unless error.status is 404. Do not default to [] or {}.",
		Python:     "Call raise_for_status() on the read, and catch only the 404.",
	},
	applies: func(s subject) outcome {
		if s.Succeeded && len(s.flows()) == 0 {
			return skip("No write of the tool repeats a text or a list from a read.")
		}
		return writes(s)
	},
	needsSuccess: true, judge: judgeBlind,
}

// shortestValue rules out texts that could be in any request.
const shortestValue = 3

// flow is a text that the healthy run got from a read, and sent in a write.
type flow struct {
	read, write exchange
	from, to    leaf
}

// leaf is a text in a JSON document. field is the dotted path to it, or to the outermost list that holds it.
type leaf struct {
	field, text string
	listed      bool
}

func (l leaf) name() string { return l.field[strings.LastIndexByte(l.field, '.')+1:] }

// leavesOf returns the texts of a document, with an empty one for each list and null, so that every field shows.
func leavesOf(document string) (leaves []leaf) {
	var walk func(value any, at leaf)
	walk = func(value any, at leaf) {
		switch held := value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(held)) {
				inner := at
				if !at.listed {
					inner.field = strings.TrimPrefix(at.field+"."+name, ".")
				}
				walk(held[name], inner)
			}
		case []any:
			at.listed = true
			leaves = append(leaves, at)
			for _, member := range held {
				walk(member, at)
			}
		case float64: // in a list it is an id, and elsewhere an amount that any write may have
			if at.listed {
				at.text = strconv.FormatFloat(held, 'f', -1, 64)
			}
			leaves = append(leaves, at)
		default:
			at.text, _ = value.(string)
			leaves = append(leaves, at)
		}
	}
	var root any
	if json.Unmarshal([]byte(document), &root) == nil {
		walk(root, leaf{})
	}
	return leaves
}

// flows finds the contents that the tool writes back: members of a list, and texts that keep their field's name.
// A text that the arguments or another reply also hold may have come from there.
func (s subject) flows() (flows []flow) {
	for _, write := range s.Healthy.Where(func(e exchange) bool { return s.Writes(e.Route) }) {
		written := leavesOf(write.Body)
		for _, read := range s.Healthy.Where(func(e exchange) bool { return e.Start < write.Start }) {
			if route, _ := s.Route(read.Route); route.Safety != history.Reads {
				continue
			}
			for _, from := range leavesOf(read.Reply) {
				i := slices.IndexFunc(written, func(to leaf) bool {
					if from.listed {
						return to.listed && to.text == from.text
					}
					return to.name() == from.name() && strings.Contains(to.text, from.text)
				})
				if i >= 0 && len(from.text) >= shortestValue && s.onlyFrom(read, write, from.text) {
					flows = append(flows, flow{read, write, from, written[i]})
				}
			}
		}
	}
	return flows
}

func (s subject) onlyFrom(read, write exchange, text string) bool {
	isGuard := text == write.Precondition.Value || text == write.Condition.Value
	return !isGuard && !inArguments(s.Healthy, text) && !slices.ContainsFunc(s.Healthy.Exchanges, func(e exchange) bool {
		return e.Start < write.Start && e.Route != read.Route && strings.Contains(e.Reply, text)
	})
}

// failedBefore reports whether a call had asked on a route before a write, and learned nothing. 404 and 410 are answers.
func failedBefore(h trial, route history.Route, write exchange) bool {
	asked := h.Where(func(e exchange) bool { return e.Route == route && e.Start < write.Start })
	if len(asked) == 0 {
		return false
	}
	last := asked[len(asked)-1]
	return last.Fault.Fails() && last.Status != http.StatusNotFound && last.Status != http.StatusGone
}

func judgeBlind(s subject, h trial) (worst outcome) {
	if len(h.Faulted()) == 0 || !s.usualArguments(h) {
		return outcome{}
	}
	for _, f := range s.flows() {
		if worst.verdict == "" && h.Result() != nil && failedBefore(h, f.read.Route, exchange{Start: h.Result().At}) {
			worst = pass("After the read had failed, it overwrote nothing.")
		}
		for _, write := range h.On(f.write.Route) {
			if !failedBefore(h, f.read.Route, write) || s.carriedBy(h, f) {
				continue
			}
			if o := s.judgeBlindWrite(h, f, write); o.verdict.Severity() > worst.verdict.Severity() {
				worst = o
			}
		}
	}
	return worst
}

// carriedBy reports whether any of a call's writes had the text after all, as from a cache or another source.
func (s subject) carriedBy(h trial, f flow) bool {
	return slices.ContainsFunc(h.On(f.write.Route), func(e exchange) bool {
		return slices.ContainsFunc(leavesOf(e.Body), func(l leaf) bool { return strings.Contains(l.text, f.from.text) })
	})
}

// judgeBlindWrite fails a write only if it surely replaces what was read.
func (s subject) judgeBlindWrite(h trial, f flow, write exchange) outcome {
	sets := slices.ContainsFunc(leavesOf(write.Body), func(l leaf) bool { return l.field == f.to.field })
	read, written := f.read.Resource(), f.write.Resource()
	same := read != "" && read == written
	near := read != "" && written != "" && (path.Dir(written) == read || path.Dir(read) == written)
	replaces := write.Method == http.MethodPut || write.Method == http.MethodPatch
	field := "its body"
	if f.to.field != "" {
		field = quote(f.to.field)
	}
	const what = "After %s had failed, it sent %s without the data that %s takes from that read."
	switch {
	case write.Precondition.Name != "" || !json.Valid([]byte(write.Body)):
		return outcome{} // the API refuses a write whose precondition is false, and a body that was cut shows nothing
	case !sets && write.Method == http.MethodPut && same && f.to.listed:
		return doubtful(what+" That is safe only if the API keeps the fields that a PUT leaves out.", f.read.Route, write.Route, field)
	case !sets, !f.to.listed && !same && !replaces:
		return outcome{} // the field stays as it is, or only describes something new
	case s.followsAnotherCall(h) || h.CallsBefore > 0 && s.Cached:
		return doubtful(what+" That is safe only if it had a current copy from an earlier call.", f.read.Route, write.Route, field)
	case same && (replaces || f.to.listed), replaces && f.to.listed && (near || f.read.Declared):
		return broken(what+" What was there is overwritten.", f.read.Route, write.Route, field)
	}
	return doubtful(what+" If the write replaces that field, what was there is lost.", f.read.Route, write.Route, field)
}
