package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Time   float64      `xml:"time,attr"`
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Time       float64         `xml:"time,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Time    float64    `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit gives a test case per check and tool. A case fails exactly when it fails the gate.
func (r *Report) writeJUnit(w io.Writer) error {
	var cases []junitCase
	for _, results := range group(r.Results, checkAndTool) {
		cases = append(cases, r.junitCase(results))
	}
	for _, drift := range r.Drift() {
		failure := &junitNote{Message: oneLine(drift.Message)}
		cases = append(cases, junitCase{Class: "baseline", Name: subjectOf(drift), Failure: failure})
	}
	for _, g := range r.Gaps {
		cases = append(cases, junitCase{Class: "gap", Name: name(g.Tool), Skipped: &junitNote{Message: oneLine(string(g.Cause) + ": " + r.whyGap(g))}})
	}
	for i, problem := range r.Errors {
		cases = append(cases, junitCase{Class: "setup", Name: fmt.Sprint("error ", i+1), Error: &junitNote{Message: oneLine(problem)}})
	}

	total := junitCounts{Tests: len(cases)}
	for _, c := range cases {
		switch {
		case c.Failure != nil:
			total.Failures++
		case c.Error != nil:
			total.Errors++
		case c.Skipped != nil:
			total.Skipped++
		}
	}
	run := r.Run
	suite := junitSuite{Name: r.serverName(), junitCounts: total, Time: seconds(run.Duration),
		Timestamp: run.Started.UTC().Format(time.RFC3339), Cases: cases,
		Properties: []junitProperty{
			{"server", name(run.Server.Name)}, {"version", name(run.Server.Version)}, {"protocol", name(run.Server.Protocol)},
			{"seed", fmt.Sprint(run.Settings.Seed)}, {"coverage", r.coverage().String()}, {"partial", fmt.Sprint(run.Partial)},
			{"verdict", r.Headline()}, {"clock", name(string(r.clock().Name))},
		}}
	for _, contact := range r.Hosts {
		suite.Properties = append(suite.Properties, junitProperty{"host", describeHost(contact)})
	}
	if run.Exploration != nil {
		suite.Properties = append(suite.Properties, junitProperty{"exploration", oneLine(run.Exploration.Coverage)})
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	suites := []junitSuite{suite}
	return encoder.Encode(junitSuites{Name: "conform", junitCounts: total, Time: suite.Time, Suites: suites})
}

func (r *Report) junitCase(results []gate.Result) junitCase {
	result := worst(results)
	c := junitCase{Class: result.Check, Name: name(result.Tool), Time: seconds(r.timeOf(results))}
	message := clip(oneLine(result.Message), maxMessage)
	alike := where(results, func(other gate.Result) bool { return other.Verdict == result.Verdict })
	switch {
	case result.Blocks:
		c.Failure = &junitNote{Message: message, Text: r.explain(alike)}
	case result.Known:
		c.Skipped = &junitNote{Message: "in the baseline: " + cmp.Or(oneLine(result.Reason), message)}
	case result.Verdict == check.Warn:
		c.Output = r.explain(alike)
	case !slices.ContainsFunc(results, gate.Result.Judged):
		c.Skipped = &junitNote{Message: strings.TrimSpace(string(result.Verdict) + ": " + message)}
	}
	return c
}

// timeOf is the real time that the trials behind some results took. A trial counts for each check that judged it.
func (r *Report) timeOf(results []gate.Result) (total time.Duration) {
	for _, result := range results {
		if h := r.historyOf(result); h != nil {
			total += cmp.Or(h.Took, h.Ended) // an older run has only the server's time, which was real
		}
	}
	return total
}

func seconds(d time.Duration) float64 {
	return float64(d.Round(time.Millisecond).Milliseconds()) / 1000
}
