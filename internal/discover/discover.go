// Package discover learns how each tool behaves when nothing goes wrong.
package discover

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/client"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/learn"
	"github.com/mcpconform/conform/internal/reply"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// Discoverer explores the tools of one server.
type Discoverer struct {
	Target *rig.Target
	Pool   *rig.Pool
	// Listed are all of the server's tools.
	Listed []client.Tool
	Seed   uint64
}

// Found is what discovery learned of a tool.
type Found struct {
	Tool    history.Tool
	Subject rig.Subject
	// Measured holds the trials that showed the backoff, so that the plan need not run them again.
	Measured []*history.History
	// Chain is the time of the calls that had to follow each other.
	Chain time.Duration
}

// ErrEscaped says that a call which had to reach the mock did not, and so may have reached a real API.
var ErrEscaped = errors.New("the call did not reach the mock upstream")

// Explore finds the healthy run of a tool, and its routes. With mustReach it makes no further call after one that
// did not reach the mock, and returns ErrEscaped along with what it saw.
func (d *Discoverer) Explore(ctx context.Context, listed client.Tool, mustReach bool) (*Found, error) {
	declared := d.Target.Config.Tools[listed.Name]
	found := &Found{
		Tool: history.Tool{
			Name: d.Target.Secrets.Mask(listed.Name), Called: true, Fallback: declared.Fallback, CacheTTL: declared.CacheTTL,
			PerUser: declared.PerUser, RunsCommands: declared.RunsCommands || runsCommands(listed),
		},
		Subject: rig.Subject{Name: listed.Name},
	}
	if declared.Key != "" {
		found.Subject.KeyNames = []string{declared.Key}
	}
	e := &exploration{Discoverer: d, Found: found, listed: listed, declared: declared, mustReach: mustReach}
	if err := e.findHealthyRun(ctx); err != nil {
		return found, err
	}
	if err := e.dropBackground(ctx); err != nil {
		return found, err
	}
	e.describe()
	return found, e.confirmPath(ctx)
}

// exploration is the discovery of one tool.
type exploration struct {
	*Discoverer
	*Found
	listed    client.Tool
	declared  config.Tool
	mustReach bool
	outcome   learn.Outcome
}

func (e *exploration) findHealthyRun(ctx context.Context) error {
	lease, err := e.Pool.Lease(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()

	input := learn.Input{Tool: forLearning(e.listed), Config: e.declared, Replies: e.Target.Startup.ForTool(e.listed.Name), Seed: e.Seed}
	for _, other := range e.Listed {
		input.All = append(input.All, forLearning(other))
	}
	attempts := &attempts{exploration: e, lease: lease}
	if e.outcome, err = learn.Call(ctx, input, attempts.try); err != nil {
		if errors.Is(err, ErrEscaped) {
			e.Tool.Healthy = attempts.last
			e.Tool.Healthy.Answered, e.Tool.Succeeded = true, attempts.last.Result().Succeeded()
		}
		return err
	}
	e.Subject.Arguments, e.Subject.OtherArguments, e.Subject.Replies = e.outcome.Arguments, e.outcome.OtherArguments, e.outcome.Replies

	// Trials are compared with a run on a fresh instance, which the first attempt was.
	healthy, instance := e.outcome.Best, attempts.rig
	if healthy != attempts.last || !healthy.Fresh && e.Target.Launch != nil || !attempts.lingered {
		if instance, err = lease.Rig(ctx, true); err != nil {
			return err
		}
		if healthy, err = instance.Run(ctx, e.Subject, scenario.Trial{Scenario: scenario.Healthy, Tool: &e.Tool}); err != nil {
			return err
		}
		e.Chain += healthy.Ended
	}
	e.Tool.Healthy = healthy
	e.listRoutes()
	// A hosted server's writes are real, so nothing is repeated there.
	repeat := rig.Repeatable(&e.Tool) && e.Target.Capture != rig.None
	unchanged, err := instance.Verify(ctx, e.Subject, &e.Tool, healthy, repeat)
	e.Tool.Cached = repeat && !unchanged
	return err
}

func (f *Found) countSince(began time.Time) { f.Chain += time.Since(began) }

func forLearning(tool client.Tool) learn.Tool {
	return learn.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema}
}

// attempts are the calls of the search for a healthy run.
type attempts struct {
	*exploration
	lease    *rig.Lease
	rig      *rig.Rig
	last     *history.History
	lingered bool
}

func (a *attempts) try(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error) {
	subject := a.Subject
	subject.Arguments, subject.Replies = arguments, replies
	previous := a.last
	if err := a.call(ctx, subject, previous == nil); err != nil {
		return nil, err
	}
	// The server may have cached a reply from an earlier attempt, and so not see the better one.
	if previous != nil && !a.last.Fresh && string(previous.Subject().Arguments) == string(a.last.Subject().Arguments) &&
		len(previous.Exchanges) > 0 && len(a.last.On(previous.Exchanges[0].Route)) == 0 && !a.mustReach {
		if err := a.call(ctx, subject, true); err != nil {
			return nil, err
		}
	}
	if a.mustReach && !a.showsCapture(a.last) {
		return nil, ErrEscaped
	}
	return a.last, nil
}

func (a *attempts) call(ctx context.Context, subject rig.Subject, fresh bool) (err error) {
	if a.rig, err = a.lease.Rig(ctx, fresh); err != nil {
		return err
	}
	defer a.countSince(time.Now())
	if a.lingered = fresh; fresh {
		a.last, err = a.rig.Run(ctx, subject, scenario.Trial{Scenario: scenario.Healthy, Tool: &a.Tool})
	} else {
		a.last, err = a.rig.Try(ctx, subject, &a.Tool)
	}
	return err
}

// describe fills in the rest of the tool from its healthy run and the config.
func (e *exploration) describe() {
	tool, secrets := &e.Tool, e.Target.Secrets
	healthy, result := tool.Healthy, tool.Healthy.Result()
	tool.Arguments = rig.MaskJSON(secrets, e.Subject.Arguments)
	tool.Reached, tool.Endless = len(tool.Routes) > 0, result == nil
	// A result that reads as an error is no success, though it lacks isError.
	tool.Succeeded = result.Succeeded() && e.outcome.Succeeded
	tool.TextArguments = e.outcome.TextArguments
	if job := e.Subject.Replies.Job(healthy); job != nil && e.isForeground(job.Poll) {
		tool.Job = job
	}
	if download := e.Subject.Replies.Download(healthy); download != nil && e.isForeground(download.Fetch) {
		tool.SignedURL = download
	}
	for i := range tool.Routes {
		tool.Routes[i].Safety = e.safetyOf(tool.Routes[i])
	}

	reason, remedy := e.obstacle()
	if reason == "" {
		reason, remedy = e.outcome.Reason, e.outcome.Remedy
	}
	if reason == "" && !tool.Succeeded {
		reason = "The healthy call worked on a used instance, but not on a fresh one"
	}
	if reason != "" {
		reason = strings.ToUpper(reason[:1]) + reason[1:]
	}
	tool.Reason, tool.Remedy = secrets.Mask(reason), secrets.Mask(remedy)
}

func (e *exploration) isForeground(route string) bool {
	_, ok := e.Tool.Route(route)
	return ok
}

// obstacle explains a healthy run that no better arguments or replies would mend.
func (e *exploration) obstacle() (reason, remedy string) {
	h := e.Tool.Healthy
	result := h.Result()
	switch {
	case h.Problem != "":
		return "The healthy call was stopped: " + h.Problem, ""
	case result != nil && result.Unfinished == "task":
		return "The tool returned a task, which conform does not follow", ""
	case result != nil && result.Unfinished != "", result.Failed() && len(h.FramesOf(history.Request)) > 0:
		return "The tool asks the client for input, which conform does not give", fmt.Sprintf("tools:\n  %q:\n    arguments: {} # what it would ask for", e.Tool.Name)
	case e.Tool.Succeeded:
		return "", ""
	case h.Exit != "":
		return fmt.Sprintf("The server ended during the healthy call (%s): %s", h.Exit, lastLine(h.Stderr)), ""
	case len(h.Refusals) > 0:
		port := h.Refusals[0].Port
		return fmt.Sprintf("Nothing answered its connection to port %d", port), fmt.Sprintf("upstream:\n  ports: [%d] # if that is an HTTP API", port)
	case h.Distrusted != "" && !e.Tool.Reached:
		return fmt.Sprintf("It broke off TLS with %s, so it does not trust the CA named in SSL_CERT_FILE", h.Distrusted),
			"server:\n  env:\n    YOUR_BASE_URL: http://" + h.Distrusted + " # plain HTTP, if it has such a setting"
	}
	return "", ""
}

func lastLine(text string) string {
	lines := slices.Collect(strings.Lines(strings.TrimSpace(text)))
	if len(lines) == 0 {
		return "it wrote nothing on stderr"
	}
	return fmt.Sprintf("%.200s", lines[len(lines)-1])
}

// confirmPath accepts a guessed local-file argument only if a missing file makes the call fail.
func (e *exploration) confirmPath(ctx context.Context) error {
	argument := cmp.Or(e.declared.PathArgument, e.outcome.PathArgument)
	if argument == "" || e.Target.Launch == nil {
		return nil
	}
	if e.declared.PathArgument != "" {
		e.Tool.PathArgument = argument
		return nil
	}
	if !e.Tool.Succeeded && !e.Tool.Reached || !e.Subject.NamesFile(argument) {
		return nil
	}
	missing := scenario.Trial{Scenario: scenario.MissingFile, Tool: &history.Tool{Name: e.Tool.Name, PathArgument: argument}}
	lease, err := e.Pool.Lease(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	instance, err := lease.Rig(ctx, false)
	if err != nil {
		return err
	}
	h, err := instance.Run(ctx, e.Subject, missing)
	if err == nil && h.Result() != nil && len(h.Exchanges) == 0 && (h.Result().Failed() || e.Tool.Reached) {
		e.Tool.PathArgument = argument
	}
	return err
}
