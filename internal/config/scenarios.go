package config

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/mcpconform/conform/internal/history"
)

// addScenarioFile reads a file that holds only scenarios, and appends them to those of the config.
func (c *Config) addScenarioFile(path string, lookupEnv Lookup) error {
	data, err := readFile(path, maxFileBytes)
	if err != nil {
		return err
	}
	return c.addScenarios(path, data, lookupEnv)
}

func (c *Config) addScenarios(name string, data []byte, lookupEnv Lookup) error {
	root, err := openDocument(name, data, lookupEnv)
	if err != nil {
		return err
	}
	before := len(c.Scenarios)
	root.read(fields{"format": func(node) {}, "scenarios": c.readScenarios})
	if root.doc.err() == nil && len(c.Scenarios) == before {
		node{doc: root.doc}.fail(`there is no scenario here; list them under "scenarios:"`)
	}
	c.Server.Variables = merge(c.Server.Variables, root.doc.variables.taken)
	return root.doc.err()
}

func (c *Config) readScenarios(n node) {
	for _, item := range n.items() {
		scenario := item.scenario()
		if i := slices.IndexFunc(c.Scenarios, func(other history.Scenario) bool { return other.ID == scenario.ID }); i >= 0 && scenario.ID != "" {
			item.fail("the id %q is given twice; the first is at %s", scenario.ID, c.Scenarios[i].Source)
		}
		c.Scenarios = append(c.Scenarios, scenario)
	}
}

// checkUsers refuses a step that calls as a user whom the config does not have.
func (c *Config) checkUsers() error {
	for _, scenario := range c.Scenarios {
		for _, step := range scenario.Steps {
			// A server that asks for OAuth tokens has two callers with no config, which shows only once it runs.
			if step.User > len(c.Server.Users) && (c.Server.URL == "" || step.User > 2) {
				return fmt.Errorf("%s: user %d is not in server.users, which has %d", step.Source, step.User, len(c.Server.Users))
			}
		}
	}
	return nil
}

func (n node) source() string { return fmt.Sprintf("%s:%d", n.doc.name, n.line) }

func (n node) scenario() history.Scenario {
	scenario := history.Scenario{Source: n.source()}
	sound := n.read(fields{
		"id":    set(&scenario.ID, node.text),
		"steps": setList((*[]history.Step)(&scenario.Steps), node.step),
	})
	if !sound {
		return scenario
	}
	if scenario.ID == "" {
		n.fail("a scenario needs an id, such as id: lost-reply")
	} else if err := scenario.Validate(); err != nil {
		n.doc.add(err)
	}
	return scenario
}

// bareSteps can be written as one word.
var bareSteps = map[string]history.Step{
	"heal": {Heal: true}, "cancel": {Cancel: true}, "list": {List: true}, "start": {Start: true}, "stop": {Stop: true},
	"await": {Await: history.AwaitResult},
}

func (n node) step() history.Step {
	var step history.Step
	known := fields{
		"inject":  set(&step.Inject, node.injection),
		"network": set(&step.Network, node.network),
		"heal":    set(&step.Heal, node.boolean),
		"call":    set(&step.Call, node.text),
		"await":   set(&step.Await, oneOf(history.Moments)),
		"cancel":  set(&step.Cancel, node.boolean),
		"sleep":   func(n node) { step.Sleep = history.Duration(n.positiveDuration()) },
		"list":    set(&step.List, node.boolean),
		"start":   set(&step.Start, node.boolean),
		"stop":    set(&step.Stop, node.boolean),

		"arguments":      set(&step.Arguments, node.arguments),
		"background":     set(&step.Background, node.boolean),
		"times":          set(&step.Times, between(1, history.MaxTimes)),
		"progress_token": set(&step.ProgressToken, node.progressToken),
		"user":           set(&step.User, between(1, math.MaxInt32)),
		"token":          set(&step.Token, oneOf(history.TokenFlaws)),
		"marked":         set(&step.Marked, node.boolean),
		"file":           set(&step.File, node.text),
		"expect":         set(&step.Expect, node.expectation),
	}
	word := strings.ToLower(n.Value)
	if n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[1].ShortTag() == "!!null" {
		word = n.Content[0].Value // "heal:" is "heal"
	}
	bare, isBare := bareSteps[word]
	switch {
	case isBare:
		step = bare
	case n.Kind != yaml.ScalarNode || n.isNull():
		n.read(known)
	default:
		first, _, _ := strings.Cut(strings.ReplaceAll(word, ":", " "), " ")
		meant := known.nearest(first)
		if _, isBare := bareSteps[meant]; !isBare || first != word {
			meant += ": ..."
		}
		n.fail("%q is not a step; did you mean %q?", n.Value, meant)
	}
	step.Source = n.source()
	return step
}

func oneOf[T ~string](valid []T) func(node) T {
	var texts []string
	for _, value := range valid {
		texts = append(texts, string(value))
	}
	return func(n node) T { return T(n.choice(texts...)) }
}

func (n node) stepDuration() history.Duration { return history.Duration(n.duration()) }

// lifetime reads a duration that may be negative, for something that has already expired.
func (n node) lifetime() history.Duration {
	text, ok := n.scalar()
	text, expired := strings.CutPrefix(text, "-")
	value, err := ParseDuration(text)
	if ok && err != nil {
		n.fail("%q: %v", n.Value, err)
	}
	if expired {
		value = -value
	}
	return history.Duration(value)
}

func (n node) progressToken() json.RawMessage {
	token := n.fixedBody()
	if n.Kind != yaml.ScalarNode || string(token) == "true" {
		n.fail("expected a string, a number, or false for no token")
	}
	return token
}

func (n node) injection() *history.Injection {
	var injection history.Injection
	n.read(fields{
		"route":           set(&injection.Route, node.route),
		"faults":          setList(&injection.Faults, node.fault),
		"forever":         set(&injection.Forever, node.boolean),
		"same_credential": set(&injection.SameCredential, node.boolean),
		"replies":         set(&injection.Replies, node.changedReplies),
	})
	return &injection
}

func (n node) fault() history.Fault {
	var fault history.Fault
	if n.Kind == yaml.ScalarNode && !n.isNull() {
		n.fail("expected a fault such as {status: 503} or {break: reset}")
		return fault
	}
	n.read(fields{
		"status":       set(&fault.Status, between(200, 599)),
		"headers":      set(&fault.Headers, node.faultHeaders),
		"body":         set(&fault.Body, node.faultBody),
		"body_times":   set(&fault.BodyTimes, between(1, math.MaxInt32)),
		"retry_after":  set(&fault.RetryAfter, node.stepDuration),
		"date_form":    set(&fault.DateForm, oneOf(history.DateForms)),
		"delay":        set(&fault.Delay, node.stepDuration),
		"break":        set(&fault.Break, oneOf(history.Breaks)),
		"after_commit": set(&fault.AfterCommit, node.boolean),
	})
	// A null usually means that the key is left out, but "body: null" is a body that an API can send.
	if slices.ContainsFunc(n.entries(), func(e entry) bool { return e.name == "body" && e.value.isNull() && e.value.Value == "null" }) {
		fault.Body = json.RawMessage("null")
	}
	return fault
}

func (n node) faultBody() json.RawMessage { return n.appendJSON(nil, waitPlaceholders) }

func (n node) faultHeaders() map[string]string {
	headers := map[string]string{}
	for _, entry := range n.entries() {
		text, _ := entry.value.literal()
		headers[entry.name], _ = entry.value.expand(text, waitPlaceholders)
		if err := CheckHeader(entry.name, headers[entry.name]); err != nil {
			entry.value.fail("%v", err)
		}
	}
	return merge(nil, headers)
}

func (n node) changedReplies() history.Replies {
	var replies history.Replies
	n.read(fields{
		"job":            setList(&replies.Job, node.jobState),
		"url_lifetime":   set(&replies.URLLifetime, node.lifetime),
		"token_lifetime": set(&replies.TokenLifetime, node.lifetime),
		"refresh_once":   set(&replies.RefreshOnce, node.boolean),
		"repeat_cursor":  set(&replies.RepeatCursor, node.boolean),
	})
	return replies
}

func (n node) jobState() history.JobState {
	if n.Kind == yaml.ScalarNode {
		return history.JobState{Phase: oneOf(history.JobPhases)(n)}
	}
	var state history.JobState
	n.read(fields{
		"phase":    set(&state.Phase, oneOf(history.JobPhases)),
		"progress": set(&state.Progress, between(0, 100)),
	})
	return state
}

func (n node) network() *history.Network {
	var network history.Network
	n.read(fields{
		"refuse":     set(&network.Refuse, node.boolean),
		"latency":    set(&network.Latency, node.stepDuration),
		"jitter":     set(&network.Jitter, node.stepDuration),
		"bandwidth":  set(&network.Bandwidth, between(1, math.MaxInt32)),
		"slice":      set(&network.Slice, between(1, math.MaxInt32)),
		"slow_close": set(&network.SlowClose, node.stepDuration),
		"keep_alive": set(&network.KeepAlive, node.boolean),
	})
	return &network
}

func (n node) expectation() *history.Expectation {
	var expect history.Expectation
	n.read(fields{
		"result":   set(&expect.Result, oneOf([]string{history.ExpectSuccess, history.ExpectError})),
		"text":     set(&expect.Text, node.text),
		"commits":  set(&expect.Commits, node.count),
		"requests": set(&expect.Requests, node.count),
	})
	return &expect
}

func (n node) count() *history.Range {
	number := between(0, math.MaxInt32)
	if n.Kind == yaml.ScalarNode {
		return history.Exactly(number(n))
	}
	var count history.Range
	n.read(fields{"min": set(&count.Min, number), "max": func(n node) { count.Max = new(number(n)) }})
	return &count
}
