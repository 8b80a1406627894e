package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/classify"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
)

// describe fills in the rest of the tool from its healthy run and the config.
func (e *exploration) describe() {
	tool, secrets := &e.Tool, e.Target.Secrets
	healthy, result := tool.Healthy, tool.Healthy.Result()
	tool.Arguments = rig.MaskJSON(secrets, e.Recipe.Arguments)
	tool.OtherArguments = rig.MaskJSON(secrets, e.outcome.OtherArguments)
	tool.Reached = len(tool.Routes) > 0
	// A result that reads as an error is no success, though it lacks isError.
	tool.Succeeded = result.Succeeded() && e.outcome.Succeeded
	tool.TextArguments = e.outcome.TextArguments
	if job := e.Recipe.Replies.Job(healthy); job != nil && e.isAwaited(job.Poll) {
		tool.Job = job
	}
	if download := e.Recipe.Replies.Download(healthy); download != nil && e.isAwaited(download.Fetch) {
		tool.SignedURL = download
	}
	if paging := e.Recipe.Replies.Paging(healthy); paging != nil && e.isAwaited(paging.Route) {
		tool.Paging = paging
	}
	classify.Safety(e.input())
	tool.RunsCommands, tool.RunsCommandsSource = classify.RunsCommands(e.input(), e.declared.RunsCommands)

	reason, remedy := e.obstacle()
	if reason == "" {
		reason, remedy = e.outcome.Reason, e.outcome.Remedy
	}
	if reason == "" && !tool.Succeeded {
		reason = "The healthy call worked on a used instance, but not on a fresh one"
	}
	if !tool.Succeeded {
		reason += e.Target.SandboxLimit(cmp.Or(result, &history.Result{}).Text + healthy.Stderr)
	}
	if reason != "" {
		reason = strings.ToUpper(reason[:1]) + reason[1:]
	}
	e.Settings, e.Remedy = e.outcome.Settings, remedy
	tool.Reason, tool.Remedy = secrets.Mask(reason), secrets.Mask(remedy.String())
}

func (e *exploration) isAwaited(route history.Route) bool {
	use, ok := e.Tool.Route(route)
	return ok && !use.Unawaited
}

// obstacle explains a healthy run that no better arguments or replies would mend.
func (e *exploration) obstacle() (reason string, remedy config.Remedy) {
	h := e.Tool.Healthy
	result := h.Result()
	switch {
	case h.Problem != "":
		return "The healthy call was stopped: " + h.Problem, remedy
	case result != nil && result.Unfinished == "task":
		return "The tool returned a task that cannot be followed", remedy
	case result != nil && result.Unfinished != "", result.Failed() && len(h.FramesOf(history.Request)) > 0:
		return "The tool asks the client for input, which conform does not give", config.Remedy{
			Tool: e.Tool.Name, Entry: config.Tool{Arguments: e.outcome.Settings.Arguments}, Note: "last tried; add what it would ask for",
		}
	case e.Tool.Succeeded:
		return "", remedy
	case learn.Unsupported(h) != "":
		return learn.Unsupported(h), remedy
	case h.Exit != "":
		return fmt.Sprintf("The server ended during the healthy call (%s): %s", h.Exit, lastLine(h.Stderr)), remedy
	case len(h.Refusals) > 0:
		port := h.Refusals[0].Port
		return fmt.Sprintf("Nothing answered its connection to port %d", port), config.RemedyForPort(port)
	case result != nil && len(h.Exchanges) > 0 && h.Exchanges[len(h.Exchanges)-1].Service != "":
		return fmt.Sprintf("It failed with a real service behind it: %.300s", strings.Join(strings.Fields(result.Text), " ")), config.Remedy{
			Tool: e.Tool.Name, Entry: config.Tool{Arguments: e.Recipe.Arguments}, Note: "last tried; change them, or load what they need in the service's setup",
		}
	case h.Distrusted != "" && !e.Tool.Reached:
		return e.Target.ExplainDistrust(h.Distrusted)
	}
	return "", remedy
}

func lastLine(text string) string {
	lines := slices.Collect(strings.Lines(strings.TrimSpace(text)))
	if len(lines) == 0 {
		return "it wrote nothing on stderr"
	}
	return fmt.Sprintf("%.200s", lines[len(lines)-1])
}
