package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

var parallelCheck = Check{
	ID: "server.parallel", Level: Must, reads: overlapsAfterControl, combines: anyAttempt,
	Expects: "Calls that overlap each get one response, their own, and none sends or returns another's data.",
	Injects: "One call alone, and then three at once with slow replies. Arguments and replies are marked. " +
		"Where requests name the caller, a second caller's call runs beside them.",
	Why:    "Models call tools in parallel, and a remote server has many users. One gets another's record, or no answer.",
	Ground: drawingOn(specification + "basic#responses"),
	Fix: Fix{
		Summary:    "Keep a call's arguments, replies and response stream in the call, not in the server or the session.",
		Go:         "Use local variables, and run the server's tests with -race.",
		TypeScript: "Keep nothing of a call in a module's variable across an await. Use one transport for each session.",
		Python:     "Keep nothing of a call in a global or on self across an await. Pass it, or use a ContextVar.",
	},
	needsSuccess: true, judge: judgeParallel,
}

func callsTogether(step history.Step) bool { return step.Marked && step.Background }

// overlapsAfterControl is a marked call by itself, and then several at once, with no fault worse than a delay.
func overlapsAfterControl(s steps) bool {
	calls := s.Calls()
	apart := func(step history.Step) bool { return !callsTogether(step) || step.Call != calls[0].Call }
	return len(calls) > 1 && calls[0].Marked && calls[0].IsSingleCall() && !calls[1:].Any(apart) &&
		calls[len(calls)-1].Times > 1 && !slices.ContainsFunc(s.Faults(), func(f fault) bool { return !isOnlyLate(f) }) &&
		!s.Any(func(step history.Step) bool { return step.Cancel || step.Network != nil })
}

// overlapping returns the calls that were sent together. Another caller may lack the first one's rights, so their
// call counts only if it succeeded.
func overlapping(h trial) []history.Call {
	return slices.DeleteFunc(h.Subjects(), func(c history.Call) bool {
		return !callsTogether(h.Steps[c.Step-1]) || callerOf(h, c) != callerOf(h, h.Subject()) && !c.Result.Succeeded()
	})
}

func judgeParallel(s subject, h trial) outcome {
	control, together := h.Subject(), overlapping(h)
	if control.Result == nil || len(together) < 2 {
		return noResult(h)
	}
	if o := judgeResponses(h, together); o.verdict != "" {
		return o
	}
	if mixed, found := s.mixedCallers(h, together); found {
		return broken("On %s, a call of caller %d was sent in the name of caller %d. Keep the user in the call.",
			mixed.route, mixed.caller, mixed.named)
	}
	if control.Mark == "" {
		return pass("Each call got one response. The calls have no arguments that could tell their data apart.")
	}
	for _, call := range together {
		switch {
		case !holdsMark(call.Result, control.Mark):
		case holdsMark(control.Result, control.Mark) && !holdsMark(call.Result, call.Mark) && !toldOf(h, call, control):
			return doubtful("A call returned the data of an earlier one in place of its own: %s", quote(call.Result.Text))
		default: // it keeps a history by design
			return pass("Each call got one response. The tool shows earlier calls' data even when calls do not overlap.")
		}
	}
	for _, call := range together {
		for _, other := range together {
			if other.Mark == call.Mark {
				continue
			}
			if holdsMark(call.Result, other.Mark) && !toldOf(h, call, other) {
				return broken("A call returned the data of another that ran at the same time (its mark is %s, not %s): %s",
					call.Mark, other.Mark, quote(call.Result.Text))
			}
			if route, swapped := sentInstead(h, control, call, other); swapped {
				return broken("On %s, a call sent the data of another that ran at the same time.", route)
			}
		}
	}
	if o := s.judgeDroppedWrites(h, control, together); o.verdict != "" {
		return o
	}
	switch failed := slices.IndexFunc(together, func(c history.Call) bool { return c.Result.Failed() }); {
	case control.Result.Failed():
		return inconclusive("The call failed even alone, so whose data it holds cannot be seen: %s", quote(control.Result.Text))
	case failed >= 0 && namesOwnLimit.MatchString(together[failed].Result.Text):
		return skip("The server's own rate limit refused calls that overlap.")
	case failed >= 0:
		return doubtful("A call that succeeds alone failed while others ran: %s", quote(together[failed].Result.Text)).unlessBusy()
	case holdsMark(control.Result, control.Mark):
		return pass("Each call got one response, with its own data.")
	case slices.ContainsFunc(h.Exchanges, func(e exchange) bool { return e.Mark() != "" }):
		return pass("Each call sent its own data, and got one response. The results hold nothing of the marked replies.")
	}
	return inconclusive("Each call got one response, but neither the requests nor the results show whose data they hold.")
}

// judgeDroppedWrites finds a call that reported success, though its data is in no request. A batch would hold it.
func (s subject) judgeDroppedWrites(h trial, control history.Call, together []history.Call) outcome {
	carrying := func(call history.Call) []exchange {
		return h.Where(func(e exchange) bool {
			route, _ := s.Route(e.Route)
			return s.Writes(e.Route) && !route.Once && slices.Contains(e.Marks, call.Mark)
		})
	}
	// Another result may say that nothing was written.
	dropped := func(c history.Call) bool {
		return c.Result.Succeeded() && c.Result.ReadsLike(control.Result) && len(carrying(c)) == 0
	}
	alone := carrying(control)
	if len(alone) == 0 || !slices.ContainsFunc(together, dropped) {
		return outcome{}
	}
	switch route, _ := s.Route(alone[0].Route); {
	case route.Unawaited && h.Clock != history.VirtualClock:
		return outcome{} // it may yet be sent
	case route.Safety != history.Mutates:
		return doubtful("A call that overlapped others reported success, and its data was never sent to %s. "+
			"That is safe only if each write replaces the one before.", route.ID)
	}
	return broken("A call that overlapped others reported success, and its data was never sent to %s.", alone[0].Route)
}

func judgeResponses(h trial, together []history.Call) outcome {
	if slices.ContainsFunc(h.Frames, func(f history.Frame) bool { return f.Repeat }) {
		return broken("One of the calls that ran at the same time got two responses.")
	}
	for _, call := range together {
		switch {
		case call.Result != nil:
		case h.EndedBy == history.EndedByExit || h.EndedBy == history.EndedByLimit:
			return noResult(h)
		case call.Status == 429 || call.Status == 503:
			return inconclusive("The server turned away one of the calls with %d, so they did not overlap.", call.Status)
		case call.Failure != "":
			return broken("One of the calls that ran at the same time got no response: %s.", call.Failure)
		case stillWorking(h):
			return inconclusive("The calls did not all end within --call-timeout. A longer one may show it.")
		default:
			return broken("One of the calls that ran at the same time got no response, though a call alone did.").unlessBusy()
		}
	}
	return outcome{}
}

// stillWorking reports whether the calls may only have been waiting their turn when the trial ended.
func stillWorking(h trial) bool {
	control := h.Subject()
	alone := control.Result.At - control.Sent
	return len(h.Exchanges) > 0 && h.Ended-h.Exchanges[len(h.Exchanges)-1].Start <= max(2*alone, h.Ended/2)
}

// markedWord is a mark at the end of a made-up word or UUID. A bare number could be in a result by chance.
var markedWord = regexp.MustCompile(`(?i)([a-z]{4}|0{4})\d+`)

func holdsMark(result *history.Result, mark string) bool {
	return slices.ContainsFunc(markedWord.FindAllString(result.Text+" "+result.Details, -1), func(word string) bool {
		return strings.TrimLeft(word[4:], "0") == mark
	})
}

// toldOf reports whether the upstream may have given one call the other's data: in a list that they share, or in the
// reply to a request that the server made for both.
func toldOf(h trial, call, other history.Call) bool {
	return slices.ContainsFunc(h.Exchanges, func(e exchange) bool {
		mayBeOwn := len(e.Marks) == 0 || slices.Contains(e.Marks, call.Mark)
		return mayBeOwn && slices.Contains(e.ReplyMarks, other.Mark)
	})
}

// sentInstead finds a route on which a call that succeeded sent less of its data than a call alone does, and another
// call's data was sent more often. Requests that are batched or cached do not look like that.
func sentInstead(h trial, control, call, other history.Call) (history.Route, bool) {
	sent := map[history.Route]map[string]int{}
	for _, e := range h.Exchanges {
		for _, mark := range e.Marks {
			if sent[e.Route] == nil {
				sent[e.Route] = map[string]int{}
			}
			sent[e.Route][mark]++
		}
	}
	for _, e := range h.Exchanges {
		times := sent[e.Route]
		if usual := times[control.Mark]; call.Result.Succeeded() && times[call.Mark] < usual && times[other.Mark] > usual {
			return e.Route, true
		}
	}
	return history.Route{}, false
}
