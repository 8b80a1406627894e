package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/mockupstream"
)

// armingSteps returns the steps that prepare the upstream for a scenario's only call. A scenario with more calls,
// or with nothing to prepare, is about what the client does.
func armingSteps(s history.Scenario) (arming history.Steps, playable bool) {
	arming = s.Steps[:slices.IndexFunc(s.Steps, func(step history.Step) bool { return step.Inject == nil && step.Network == nil })]
	rest := s.Steps[len(arming):]
	oneCall := rest[0].IsSingleCall() && !rest[1:].Any(func(step history.Step) bool { return step.Sleep == 0 })
	return arming, oneCall && (len(arming) > 0 || s.ID == history.HealthyID)
}

func playable() []history.Scenario {
	return slices.DeleteFunc(scenario.Catalogue(), func(s history.Scenario) bool {
		_, ok := armingSteps(s)
		return !ok
	})
}

func idsOf(scenarios []history.Scenario) (ids []string) {
	for _, s := range scenarios {
		ids = append(ids, s.ID)
	}
	return ids
}

func listScenarios(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, s := range playable() {
		arming, _ := armingSteps(s)
		_, _ = fmt.Fprintf(table, "%s\t%s\n", s.ID, describeSteps(arming)) // Flush reports a failure
	}
	return table.Flush()
}

func describeSteps(steps history.Steps) string {
	return report.Printable(cmp.Or(steps.String(), "no fault"))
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
	line := fmt.Sprintf("%s  %s  %s", e.Start.Format("15:04:05.000"), e.Request.Route, outcome)
	if e.Committed && !history.ParseRoute(e.Request.Route).Reads() {
		line += "  [committed]"
	}
	if e.Key != "" {
		line += "  [key " + e.Key + "]"
	}
	return line
}
