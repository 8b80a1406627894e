package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/secret"
	"github.com/mcpconform/conform/mockupstream"
)

// playableIDs lists the scenarios that need nothing but the upstream.
func playableIDs() []string {
	var ids []string
	for _, s := range scenario.All() {
		needsRun := s.Client != scenario.CallOnce || s.Token != "" || s.Kind == history.BackoffSample || s.Kind == history.LaterStep
		if s.ID == scenario.Healthy.ID || !needsRun && describeScenario(s) != noFault {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func listScenarios(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, id := range playableIDs() {
		s, _ := scenario.ByID(id)
		_, _ = fmt.Fprintf(table, "%s\t%s\n", id, describeScenario(s)) // Flush reports a failure
	}
	return table.Flush()
}

const noFault = "no fault"

func describeScenario(s scenario.Scenario) string {
	var parts []string
	for _, fault := range s.Script.Faults {
		parts = append(parts, describeFault(fault))
	}
	if s.Script.Forever {
		parts = append(parts, "for ever")
	} else if len(parts) > 0 {
		parts = append(parts, "once")
	}
	if s.Refuse {
		parts = append(parts, "connections are refused")
	}
	for _, toxic := range s.Toxics {
		parts = append(parts, "toxic "+toxic.String())
	}
	for _, state := range s.Replies.Job {
		parts = append(parts, fmt.Sprintf("job %s at %d%%", state.Phase, state.Progress))
	}
	if lifetime := s.Replies.URLLifetime; lifetime < 0 {
		parts = append(parts, "the first signed URL has expired")
	} else if lifetime > 0 {
		parts = append(parts, "the first signed URL lasts "+lifetime.String())
	}
	if len(parts) == 0 {
		return noFault
	}
	return strings.Join(parts, ", ")
}

func describeFault(fault mockupstream.Fault) string {
	text := fault.String()
	if fault.AfterCommit {
		text += " after the commit"
	}
	if given := fault.Header.Values("Retry-After"); len(given) > 0 {
		text += fmt.Sprintf(" with Retry-After %q", given[0])
	} else if fault.DateLayout != "" {
		text += fmt.Sprintf(" with a Retry-After date %v ahead", fault.RetryAfter)
	} else if fault.RetryAfter > 0 {
		text += fmt.Sprintf(" with Retry-After %v", fault.RetryAfter)
	}
	return text
}

// logRequests prints each request once its fate is known, until ctx ends.
func logRequests(ctx context.Context, out io.Writer, mock *mockupstream.Server, secrets *secret.Set) error {
	logged, distrusted := map[int]bool{}, 0
	for ctx.Err() == nil {
		select {
		case <-mock.Changed():
		case <-ctx.Done():
		}
		var lines []string
		for i, exchange := range mock.Exchanges() {
			held := exchange.Fault.Delay > 0 || exchange.Fault.Break == mockupstream.Silence
			if logged[i] || exchange.Replied.IsZero() && !held {
				continue
			}
			logged[i], lines = true, append(lines, describeExchange(exchange))
			if len(logged) == mockupstream.MaxExchanges {
				lines = append(lines, fmt.Sprintf("That was request %d. Later ones are served, but not logged.", len(logged)))
			}
		}
		for hosts := mock.FailedHandshakes(); distrusted < len(hosts); distrusted++ {
			lines = append(lines, "A client of "+hosts[distrusted]+" broke off TLS; have it trust --ca-file.")
		}
		for _, line := range lines {
			if _, err := fmt.Fprintln(out, report.Printable(secrets.Mask(line))); err != nil {
				return err
			}
		}
	}
	return nil
}

// describeExchange shows no query, header or body, since any of them may hold a credential.
func describeExchange(e mockupstream.Exchange) string {
	outcome := e.Fault.String()
	if outcome == "" {
		outcome = strconv.Itoa(e.Reply.Status)
	} else {
		outcome = "FAULT " + outcome
	}
	line := fmt.Sprintf("%s  %s  %s", e.Start.Format("15:04:05.000"), mockupstream.RouteOf(&e.Request), outcome)
	if e.Committed && !onlyReads(&e.Request) {
		line += "  [committed]"
	}
	if e.Key != "" {
		line += "  [key " + e.Key + "]"
	}
	return line
}
