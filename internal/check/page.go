package check

import (
	"regexp"

	"github.com/mcpconform/conform/internal/history"
)

// stuckPages is how often a slow server must have asked for one page, by the call timeout, to count as stuck.
const stuckPages = 10

func pageChecks() []Check {
	return []Check{{
		ID: "page.bounded", Level: Should,
		reads:   lone(func(i history.Injection) bool { return i.Replies.RepeatCursor && len(i.Faults) == 0 }),
		Expects: "Paging ends when a cursor repeats. A limit of up to 100 pages passes too.",
		Injects: "A list in which every page points to the same next page.",
		Why:     "The loop never ends: it spends the user's rate limit and the machine's memory until the server is killed.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Stop at a cursor that was seen before, or after a fixed number of pages, and say that the list is incomplete.",
			Go:         "Keep the cursors in a map[string]bool, and count the pages in the for statement.",
			TypeScript: "Keep the cursors in a Set, and break if it has the next one.",
			Python:     "Loop over range(MAX_PAGES), not while True, and keep the cursors in a set.",
		},
		applies: func(s subject) outcome {
			if s.Paging == nil {
				return s.needsConfig("The tool follows no pages.", "next_page: next_cursor")
			}
			return outcome{}
		},
		needsSuccess: true, idle: "The tool follows no cursor.", judge: judgePageBounded,
	}}
}

func judgePageBounded(s subject, h trial) outcome {
	pages := h.On(s.Paging.Route)
	repeats := mostIdentical(pages)
	switch {
	case len(pages) < 2:
		return skip("It asked for no second page.")
	case h.Result() != nil && s.ranOutOfTime(h, pages[len(pages)-1]):
		return inconclusive("A timeout ended the paging after %d pages, so no limit was seen. Lower --parallel, or raise --call-timeout.", len(pages))
	case h.Result() != nil && len(pages) <= history.EndlessPages:
		return pass("It stopped after %d pages.", len(pages))
	case repeats < stuckPages && len(pages) >= stuckPages:
		return skip("It counts its pages itself, so no request repeats.")
	case repeats < stuckPages || h.EndedBy == history.EndedByExit:
		return noResult(h)
	case !s.Paging.Declared:
		return minor("When the API repeated the cursor in %s, it asked for the same page %d times and had not stopped.", quote(s.Paging.Field), repeats).unlessBusy()
	}
	return broken("When the API repeated a cursor, it asked for the same page %d times and had not stopped.", repeats).unlessBusy()
}

var namesTimeout = regexp.MustCompile(`(?i)time.?out|timed.out|deadline|in time|too long|abort|cancel`)

// ranOutOfTime reports whether a call was ended by the clock, either conform's or the server's own.
func (s subject) ranOutOfTime(h trial, last exchange) bool {
	result := h.Result()
	gaveUp := last.Replied == 0 || last.Replied > result.At
	// A success after a few pages may name a timeout only as one of the reasons why it could have stopped.
	saysSo := namesTimeout.MatchString(result.Text) && !namesTimeout.MatchString(healthyText(s)) &&
		(result.Failed() || len(h.On(last.Route)) >= stuckPages)
	return h.EndedBy == history.EndedByTimeout || gaveUp || saysSo
}

// judgeFirstPage judges the healthy run of a tool that stops at the first page of a list.
func judgeFirstPage(s subject) outcome {
	switch {
	case s.Paging != nil && s.Paging.Said:
		return pass("Its result differs when the list has more pages.")
	case s.Paging == nil || !s.Paging.Unsaid:
		return outcome{}
	}
	return broken("The API said in %s that the list has more pages. The tool did not fetch them, and its result is the same as for a whole list.",
		quote(s.Paging.Field))
}
