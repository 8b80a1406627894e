package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxRounds limits how often a call is repeated for a server that keeps asking for input.
const maxRounds = 5

// call is a tools/call, resources/read or prompts/get.
type call struct {
	method string
	header http.Header
	params map[string]any
	meta   mcp.Meta
}

// Call starts a call of a tool, or of one of [Session.Subjects]. It follows a task to its end, and declines requests
// for input. The token is the JSON text of a progress token, or empty for none.
func (s *Session) Call(ctx context.Context, tool string, arguments json.RawMessage, token string) *Request {
	return s.start(ctx, func(ctx context.Context, r *Request) error {
		c, err := s.resolve(ctx, tool, arguments)
		if err != nil {
			return err
		}
		if c.meta = (mcp.Meta{}); token != "" {
			c.meta["progressToken"] = json.RawMessage(token)
		}
		for round := 1; ; round++ {
			var next sequel // set by the wire, and read only once the response is in
			x := r.exchange(c.method, func(m *message) *message {
				if next = s.sequelOf(c, m); next.task.ID != "" || next.again() && round < maxRounds {
					return nil
				}
				return m
			})
			x.header = c.header
			if _, err := s.send(ctx, x, c.params, c.meta); err != nil || r.Answered() {
				return err
			}
			if next.task.ID != "" {
				return s.follow(ctx, r, next.task, c.meta)
			}
			next.applyTo(c)
			s.wire.tap.retire(token)
		}
	})
}

// sequel says how a call continues after a response. It is zero if the response is final, or asks for something that
// the client cannot give.
type sequel struct {
	task task
	// capabilities are what the server requires the client to declare.
	capabilities *capabilities
	// responses and state go into the call when it is made again.
	responses map[string]any
	state     json.RawMessage
}

func (n sequel) again() bool {
	return n.capabilities != nil || len(n.responses) > 0 || present(n.state)
}

func (n sequel) applyTo(c *call) {
	if n.capabilities != nil {
		c.meta[mcp.MetaKeyClientCapabilities] = n.capabilities
		return
	}
	delete(c.params, "inputResponses")
	delete(c.params, "requestState")
	if len(n.responses) > 0 {
		c.params["inputResponses"] = n.responses
	}
	if present(n.state) {
		c.params["requestState"] = n.state
	}
}

func (s *Session) sequelOf(c *call, m *message) sequel {
	if m.failed() {
		if !s.wire.terms().stateless() {
			return sequel{}
		}
		declared, _ := c.meta[mcp.MetaKeyClientCapabilities].(*capabilities)
		return sequel{capabilities: declared.grownBy(m.Error)}
	}
	result := loosely[struct {
		ResultType    string
		InputRequests inputRequests
		RequestState  json.RawMessage
		Task          task
	}](m.Result)
	switch {
	case result.ResultType == "task":
		return sequel{task: loosely[task](m.Result)}
	case result.ResultType == "input_required":
		if responses, ok := result.InputRequests.decline(); ok {
			return sequel{responses: responses, state: result.RequestState}
		}
	case c.params["task"] != nil:
		return sequel{task: result.Task}
	}
	return sequel{}
}

type inputRequests map[string]struct{ Method string }

// decline answers every request for input with a refusal or an empty answer. It fails for sampling, which allows
// neither.
func (requests inputRequests) decline() (responses map[string]any, ok bool) {
	responses = map[string]any{}
	for key, request := range requests {
		switch request.Method {
		case methodElicit:
			responses[key] = declined()
		case "roots/list":
			responses[key] = json.RawMessage(`{"roots":[]}`)
		default:
			return nil, false
		}
	}
	return responses, true
}

// capabilities are declared for one call only, after the server has refused it because they were missing.
type capabilities struct {
	Elicitation json.RawMessage `json:"elicitation,omitempty"`
	Extensions  struct {
		Tasks json.RawMessage `json:"io.modelcontextprotocol/tasks,omitempty"`
	} `json:"extensions,omitzero"`
}

// grownBy returns c plus the capability that an error requires, or nil if there is none that the client can add.
func (c *capabilities) grownBy(rpcError json.RawMessage) *capabilities {
	refusal := loosely[struct {
		Code int
		Data struct{ RequiredCapabilities capabilities }
	}](rpcError)
	if refusal.Code != mcp.CodeMissingRequiredClientCapabilities {
		return nil
	}
	var grown capabilities
	if c != nil {
		grown = *c
	}
	switch required := refusal.Data.RequiredCapabilities; {
	case present(required.Elicitation) && grown.Elicitation == nil:
		grown.Elicitation = json.RawMessage(`{"form":{},"url":{}}`)
	case present(required.Extensions.Tasks) && grown.Extensions.Tasks == nil:
		grown.Extensions.Tasks = json.RawMessage("{}")
	default:
		return nil
	}
	return &grown
}
