package report

import (
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// The types in this file read a saved run of format 1. Their fields hide those that have changed since.

type header1 struct {
	savedHeader
	Tools []tool1 `json:"tools"`
}

type tool1 struct {
	history.Tool
	Healthy *history1 `json:"healthy"`
}

type history1 struct {
	history.History
	Exchanges []exchange1 `json:"exchanges"`
}

type exchange1 struct {
	history.Exchange
	// Fault was a description, such as "503" or "held for 6s".
	Fault string `json:"fault"`
}

func (h header1) migrate() savedHeader {
	header := h.savedHeader
	for _, old := range h.Tools {
		if old.Healthy != nil {
			healthy := old.Healthy.migrate()
			old.Tool.Healthy = &healthy
		}
		// Format 1 said these only in words.
		old.Skipped = strings.HasPrefix(old.Reason, "The config skips it: ")
		if problem, unrun := strings.CutPrefix(old.Reason, "A further instance of the server did not start: "); unrun {
			old.Unrun = problem
		}
		header.Tools = append(header.Tools, old.Tool)
	}
	return header
}

func (h history1) migrate() history.History {
	for _, old := range h.Exchanges {
		old.Exchange.Fault = faultDescribedAs(old.Fault)
		h.History.Exchanges = append(h.History.Exchanges, old.Exchange)
	}
	return h.History
}

func faultDescribedAs(text string) (fault history.Fault) {
	for _, b := range history.Breaks {
		if fault.Break = b; fault.String() == text {
			return fault
		}
	}
	if delay, err := time.ParseDuration(strings.TrimPrefix(text, "held for ")); err == nil {
		return history.Fault{Delay: history.Duration(delay)}
	}
	status, _ := strconv.Atoi(strings.TrimSuffix(text, " with a bad body")) // zero where there was no fault
	return history.Fault{Status: status}
}
