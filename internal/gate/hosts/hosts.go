// Package hosts says which hosts a server contacted in a run, when, and with what.
package hosts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// When is an occasion on which a server contacts a host.
type When string

// The occasions.
const (
	// AtStart is before any call.
	AtStart When = "start"
	// ToSignIn is a request for an access token.
	ToSignIn When = "sign-in"
	// InCall is a request that is part of a tool's work.
	InCall When = "call"
	// InBackground is a request that a call causes and does not need, such as telemetry.
	InBackground When = "background"
	// OnFault is a host that the server turns to only under a fault, such as a mirror or a crash reporter.
	OnFault When = "fault"
)

// Occasions lists every When, in the order in which a Contact names them.
var Occasions = []When{AtStart, ToSignIn, InCall, InBackground, OnFault}

// Contact is all that a server sent to one host.
type Contact struct {
	Host string `json:"host"`
	When []When `json:"when"`
	// Credential says that a request carried one, and Arguments that a request held a value from a call's arguments.
	Credential bool `json:"credential"`
	Arguments  bool `json:"arguments"`
}

// With returns what two runs together showed of a host.
func (c Contact) With(other Contact) Contact {
	both := Contact{
		Host:       cmp.Or(c.Host, other.Host),
		Credential: c.Credential || other.Credential,
		Arguments:  c.Arguments || other.Arguments,
	}
	for _, when := range Occasions {
		seen := slices.Contains(c.When, when) || slices.Contains(other.When, when)
		// A host that healthy calls use is contacted under faults too, which is no news.
		usual := slices.ContainsFunc(both.When, func(earlier When) bool { return earlier != AtStart })
		if seen && (when != OnFault || !usual) {
			both.When = append(both.When, when)
		}
	}
	return both
}

// Contacted returns the hosts of a run, sorted.
func Contacted(run *history.Run) []Contact {
	found, tools := contacts{}, map[string]*history.Tool{}
	for i := range run.Tools {
		tool := &run.Tools[i]
		tools[tool.Name] = tool
		if tool.Healthy != nil {
			found.add(tool, tool.Healthy)
		}
	}
	for i := range run.Histories {
		h := &run.Histories[i]
		found.add(cmp.Or(tools[h.Tool], &history.Tool{}), h)
	}
	return Sorted(found)
}

// Sorted lists contacts by their hosts.
func Sorted(byHost map[string]Contact) []Contact {
	return slices.SortedFunc(maps.Values(byHost), func(a, b Contact) int { return cmp.Compare(a.Host, b.Host) })
}

type contacts map[string]Contact

func (c contacts) add(tool *history.Tool, h *history.History) {
	var arguments []argument
	for _, call := range h.Calls {
		arguments = append(arguments, argumentsIn(call.Arguments)...)
	}
	for _, e := range h.Exchanges {
		host := e.Route.Host
		// Where a redirect leads is conform's choice, and not the server's.
		if host == "" || strings.Contains(e.URL, history.RedirectField+"=") {
			continue
		}
		c[host] = c[host].With(Contact{
			Host:       host,
			When:       []When{occasion(tool, h, e)},
			Credential: len(e.Secrets) > 0 || e.Credential != "",
			Arguments:  c[host].Arguments || e.HoldsArgument || holdsAny(e, arguments),
		})
	}
	// A server that broke off the handshake sent no request, but it meant to.
	if _, known := c[h.Distrusted]; h.Distrusted != "" && h.Distrusted != history.OtherHost && !known {
		c[h.Distrusted] = Contact{Host: h.Distrusted, When: []When{occasion(tool, h, history.Exchange{Call: 1})}}
	}
}

func occasion(tool *history.Tool, h *history.History, e history.Exchange) When {
	use, foreground := tool.Route(e.Route)
	switch {
	case e.Call == 0 && h.EarlierCalls == 0:
		return AtStart
	case e.TokenRequest:
		return ToSignIn
	case e.Call == 0, use.Auxiliary, slices.Contains(tool.Background, e.Route):
		return InBackground
	case foreground, h == tool.Healthy, h.Probe:
		return InCall
	}
	return OnFault
}

var phrases = map[When]string{
	AtStart: "at start-up", ToSignIn: "to sign in", InCall: "in calls",
	InBackground: "in the background", OnFault: "after faults",
}

// Occasion says in words when the host is contacted.
func (c Contact) Occasion() string {
	var all []string
	for _, when := range c.When {
		all = append(all, phrases[when])
	}
	return strings.Join(all, " and ")
}

// Describe says when the host is contacted and with what, as in "in calls, with a credential".
func (c Contact) Describe() string {
	switch {
	case c.Credential && c.Arguments:
		return c.Occasion() + ", with a credential and the caller's arguments"
	case c.Credential:
		return c.Occasion() + ", with a credential"
	case c.Arguments:
		return c.Occasion() + ", with the caller's arguments"
	}
	return c.Occasion() + ", with no credential or argument seen"
}
