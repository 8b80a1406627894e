package suite

import "github.com/mcpconform/conform/internal/history"

// The public types are copied into those of package history. Aliases would make every method there a public promise.

// internal converts a scenario. Error messages name source where those of a YAML file name the line.
func (s Scenario) internal(source string) history.Scenario {
	scenario := history.Scenario{ID: s.ID, Source: source}
	for _, step := range s.Steps {
		scenario.Steps = append(scenario.Steps, history.Step{
			Inject: step.Inject.internal(), Network: step.Network.internal(), Heal: step.Heal, Call: step.Call,
			Await: history.Moment(step.Await), Cancel: step.Cancel, Sleep: history.Duration(step.Sleep),
			List: step.List, Start: step.Start, Stop: step.Stop,
			Arguments: step.Arguments, Background: step.Background, Times: step.Times, ProgressToken: step.ProgressToken,
			User: step.User, Token: history.TokenFlaw(step.Token), Marked: step.Marked,
			File: step.File, Expect: step.Expect.internal(), Source: source,
		})
	}
	return scenario
}

func (i *Injection) internal() *history.Injection {
	if i == nil {
		return nil
	}
	injection := &history.Injection{Route: i.Route, Forever: i.Forever, SameCredential: i.SameCredential, Replies: i.Replies.internal()}
	for _, f := range i.Faults {
		injection.Faults = append(injection.Faults, history.Fault{
			Status: f.Status, Headers: f.Headers, Body: f.Body, BodyTimes: f.BodyTimes,
			RetryAfter: history.Duration(f.RetryAfter), DateForm: history.DateForm(f.DateForm),
			Delay: history.Duration(f.Delay), Break: history.Break(f.Break), AfterCommit: f.AfterCommit,
		})
	}
	return injection
}

func (r Replies) internal() history.Replies {
	replies := history.Replies{
		URLLifetime: history.Duration(r.URLLifetime), TokenLifetime: history.Duration(r.TokenLifetime), RepeatCursor: r.RepeatCursor,
		RefreshOnce: r.RefreshOnce,
	}
	for _, state := range r.Job {
		replies.Job = append(replies.Job, history.JobState{Phase: history.JobPhase(state.Phase), Progress: state.Progress})
	}
	return replies
}

func (n *Network) internal() *history.Network {
	if n == nil {
		return nil
	}
	return &history.Network{
		Refuse: n.Refuse, Latency: history.Duration(n.Latency), Jitter: history.Duration(n.Jitter), Bandwidth: n.Bandwidth,
		Slice: n.Slice, SlowClose: history.Duration(n.SlowClose), KeepAlive: n.KeepAlive,
	}
}

func (e *Expectation) internal() *history.Expectation {
	if e == nil {
		return nil
	}
	return &history.Expectation{Result: e.Result, Text: e.Text, Commits: (*history.Range)(e.Commits), Requests: (*history.Range)(e.Requests)}
}
