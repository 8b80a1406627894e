package check

import (
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

var staleCheck = Check{
	ID: "cache.stale", Level: Should, reads: readWriteRead,
	Expects: "A read after a write of the same resource, through another tool, is fresh.",
	Injects: "A read, a write to the same URL or to one just beneath it, and the read again.",
	Why:     "The model checks its own write, sees the old data, and writes again.",
	Ground:  drawingOn("RFC 9111, section 4.4"),
	Fix: Fix{
		Summary:    "When a tool writes, drop the cached reads of that resource and of the lists that hold it, even if the write failed.",
		Go:         "Defer the eviction in the handler that writes.",
		TypeScript: "Delete the cache's entries in a finally after the write.",
		Python:     "Call cache.pop(key, None) or cache_clear() in a finally after the write.",
	},
	applies: func(s subject) outcome {
		if s.Succeeded && s.Writer == nil {
			return skip("No selected tool writes to what this one reads.")
		}
		return outcome{}
	},
	needsSuccess: true, slow: true, judge: withResults(judgeStale),
}

// readWriteRead is three calls in turn, of which the last repeats the first. Only a 200 may be injected.
func readWriteRead(s steps) bool {
	calls := s.Calls()
	return len(calls) == 3 && calls[0].Call == calls[2].Call && alike(steps{calls[0], calls[2]}) &&
		// The catalogue has not named its tools yet.
		(calls[1].Call != calls[0].Call || calls[1].Call == "*" && len(s.Faults()) > 0) &&
		!s.Any(func(step history.Step) bool { return step.Inject == nil && !step.IsSingleCall() }) &&
		!slices.ContainsFunc(s.Faults(), func(f fault) bool { return f.Status != 200 })
}

func judgeStale(s subject, h trial) outcome {
	calls := h.Subjects()
	if len(calls) < 3 || calls[1].Tool != s.Writer.Tool {
		return outcome{}
	}
	first, again := calls[0].Result, calls[2].Result
	wrote := slices.ContainsFunc(h.During(1), func(e exchange) bool { return e.Committed && !e.Reads() && !e.TokenRequest })
	asked := slices.ContainsFunc(slices.Concat(h.During(1), h.During(2)), func(e exchange) bool {
		return e.Route == s.Writer.Read && e.Start > lastWrite(h.During(1)).Start
	})
	const what = "After %s had written, it gave its earlier result again without asking the API."
	switch {
	case !wrote || first.Failed() || calls[1].Result.Failed():
		return skip("The first read or the write did not succeed.")
	case asked:
		return pass("It read again after the write.")
	case again.Text != first.Text:
		return pass("Its result changed with the write.")
	case first.Text == s.Healthy.Result().Text:
		return doubtful(what+" That is safe only if the write updates the cache.", calls[1].Tool)
	case s.Writer.Part:
		return doubtful(what+" That is safe only if the read does not show what was written beneath its URL.", calls[1].Tool)
	}
	return broken(what, calls[1].Tool)
}

func lastWrite(exchanges []exchange) exchange {
	for _, e := range slices.Backward(exchanges) {
		if !e.Reads() {
			return e
		}
	}
	return exchange{}
}
