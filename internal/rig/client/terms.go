package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// The revisions in which something changed that the client depends on.
const (
	onlyWithBatches = "2025-03-26"
	// LastWithInitialize is the newest revision that starts with initialize rather than server/discover.
	LastWithInitialize = "2025-11-25"
	firstStateless     = "2026-07-28"
)

const (
	methodInitialize = "initialize"
	methodDiscover   = "server/discover"
	methodElicit     = "elicitation/create"
)

// terms are what the handshake agreed on. Revision is empty until it is complete.
type terms struct {
	Revision     string `json:"protocolVersion"`
	Capabilities struct {
		Tools, Resources, Prompts json.RawMessage
		Experimental, Extensions  map[string]json.RawMessage
		Tasks                     struct {
			Requests struct {
				Tools struct{ Call json.RawMessage }
			}
		}
	}
}

func (t terms) stateless() bool { return t.Revision >= firstStateless }

// takesTaskField reports whether the client must ask for a task with the "task" field. Only revision 2025-11-25 has
// that.
func (t terms) takesTaskField() bool {
	return !t.stateless() && present(t.Capabilities.Tasks.Requests.Tools.Call)
}

// revisions runs from the first revision that has a method to the last. An empty end is open.
type revisions struct{ first, last string }

func (r revisions) include(revision string) bool {
	return revision == "" || revision >= r.first && (r.last == "" || revision <= r.last)
}

// serverMethods lists ServerRequest and ServerNotification of each revision's schema.ts, from
// https://github.com/modelcontextprotocol/modelcontextprotocol/tree/main/schema.
var serverMethods = map[string]revisions{
	"ping":                   {last: LastWithInitialize},
	"roots/list":             {last: LastWithInitialize},
	"sampling/createMessage": {last: LastWithInitialize},
	methodElicit:             {"2025-06-18", LastWithInitialize},
	"tasks/get":              {LastWithInitialize, LastWithInitialize},
	"tasks/result":           {LastWithInitialize, LastWithInitialize},
	"tasks/list":             {LastWithInitialize, LastWithInitialize},
	"tasks/cancel":           {LastWithInitialize, LastWithInitialize},

	"notifications/cancelled":                  {},
	"notifications/progress":                   {},
	"notifications/message":                    {},
	"notifications/resources/updated":          {},
	"notifications/resources/list_changed":     {},
	"notifications/tools/list_changed":         {},
	"notifications/prompts/list_changed":       {},
	"notifications/elicitation/complete":       {LastWithInitialize, LastWithInitialize},
	"notifications/tasks/status":               {LastWithInitialize, LastWithInitialize},
	"notifications/subscriptions/acknowledged": {first: firstStateless},
}

// violation says why the server may not send a JSON-RPC message, or is empty if it may. asked is true if the client
// sent a request with the message's id. The text does not quote the message, so that equal violations can be grouped.
func (t terms) violation(m *message, batched, asked bool) string {
	switch {
	case batched && t.Revision != "" && t.Revision != onlyWithBatches:
		return fmt.Sprintf("a batch, which %s does not have", t.name())
	case m.Method != "":
		return t.methodViolation(m)
	case m.Result != nil && m.Error != nil:
		return "a response with both a result and an error"
	case !asked && (present(m.ID) || !m.failed()): // an error has no id if the request could not be read
		return "a response to an id that the client never sent"
	case m.failed():
		var e struct {
			Code    *int64
			Message *string
		}
		if json.Unmarshal(m.Error, &e) != nil || e.Code == nil || e.Message == nil {
			return "an error without an integer code and a message"
		}
	case !isObject(m.Result):
		return "a result that is not an object"
	case t.stateless() && loosely[struct{ ResultType string }](m.Result).ResultType == "":
		return fmt.Sprintf("a result without the resultType that %s requires", t.name())
	}
	return ""
}

func (t terms) methodViolation(m *message) string {
	span, known := serverMethods[m.Method]
	isRequest := m.ID != nil
	allowed := known && span.include(t.Revision) && isRequest != strings.HasPrefix(m.Method, "notifications/")
	// An extension may bring notifications of its own. Its requests would need the client to declare it too.
	extended := !known && len(t.Capabilities.Experimental)+len(t.Capabilities.Extensions) > 0
	switch {
	case isRequest && t.stateless():
		return fmt.Sprintf("a request, though in %s only the client sends requests", t.name())
	case isRequest && !allowed:
		return fmt.Sprintf("a request that %s does not define for servers", t.name())
	case isRequest && !present(m.ID):
		return "a request whose id is null"
	case !allowed && !extended:
		return fmt.Sprintf("a notification that %s does not define for servers", t.name())
	case m.Params != nil && !isObject(m.Params):
		return "a message whose params are not an object"
	}
	return ""
}

func (t terms) name() string {
	return strings.TrimSpace("MCP " + t.Revision)
}

func isObject(raw json.RawMessage) bool { return bytes.HasPrefix(raw, []byte("{")) }
