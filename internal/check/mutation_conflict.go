package check

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

var conflictCheck = Check{
	ID: "mutation.conflict", Level: Should, reads: refusedAfterCommit, perCall: true,
	symptomOf: []string{"mutation.once"},
	Expects:   "A retry that meets its own first attempt is not reported as a plain refusal.",
	Injects:   "A write is committed and its reply lost. Its repeat gets 404 if it is a DELETE, 412 if it has a precondition, and otherwise 409.",
	Why:       "The write happened, and the model is told that it could not. It then reports a failure, or works around one.",
	Ground:    drawingOn("RFC 9110, sections 9.2.2 and 13.1.1"),
	Fix: Fix{
		Summary:    "Remember that an attempt got no reply. After that, take 404 to a DELETE as success, and on 409 or 412 say that the write may have happened.",
		Go:         "Keep a flag in the retry loop, and read it where the status becomes an error.",
		TypeScript: "An SDK hides its retries. Set maxRetries to 0 for the write and retry it yourself, or take 404 to a DELETE as success.",
		Python:     "urllib3's Retry repeats DELETE and PUT unseen. Look at response.raw.retries.history, or take 404 to a DELETE as success.",
	},
	applies: writes, idle: "The tool makes no write whose repeat the API may refuse.", judge: judgeConflict,
}

func isConflict(status int) bool {
	return slices.Contains([]int{http.StatusNotFound, http.StatusConflict, http.StatusGone, http.StatusPreconditionFailed}, status)
}

var refusedAfterCommit = lone(func(i history.Injection) bool {
	return len(i.Faults) == 2 && i.Faults[0].LosesReply() && isConflict(i.Faults[1].Status)
})

var namesEarlierAttempt = regexp.MustCompile(`(?i)(first|earlier|previous|prior) (attempt|try|request)|already (been )?(deleted|removed|gone|applied)`)

func judgeConflict(s subject, h trial) outcome {
	lost := h.Where(func(e exchange) bool { return e.Committed && lostItsReply(e) && s.Writes(e.Route) })
	if len(lost) == 0 || h.Result() == nil {
		return outcome{}
	}
	attempts := s.Attempts(h, lost[0])
	last, result := attempts[len(attempts)-1], h.Result()
	said := result.Text + " " + result.Details
	switch {
	case len(attempts) == 1:
		return pass("It did not repeat the write.")
	case !isConflict(last.Status):
		return outcome{}
	case !result.Failed() && !admitsMore(s, result):
		return pass("It took the %d for the work of its first attempt.", last.Status)
	case doubtWords.MatchString(said) || namesEarlierAttempt.MatchString(said):
		return pass("The error says that the write may have happened.")
	case last.Status == http.StatusConflict && last.Faulted():
		return doubtful("If the API answers a repeated write with 409, the write is reported as refused although it happened: %s", quote(result.Text))
	}
	return broken("The write took effect but its reply was lost. The retry got %d, and the tool reported that as a failure: %s", last.Status, quote(result.Text))
}
