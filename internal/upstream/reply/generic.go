package reply

import (
	"encoding/json"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// madeUp answers a request of which the config says nothing.
func (t *trial) madeUp(r *mockupstream.Request, at target) config.Reply {
	shape, learned := t.learned.Shapes[history.ParseRoute(r.Route)]
	if !learned {
		if reply, described := t.api.reply(r, t.learned.Seed); described {
			return reply
		}
		shape, learned = t.learned.shapeOnAnotherHost(history.ParseRoute(r.Route))
	}
	selected, isGraphQL := graphQL(r, at, t.learned)
	answer := modelAnswer(r)
	switch {
	case learned && isGraphQL:
		shape.Body = editObject(shape.Body, func(body map[string]any) { withSelection(body, selected) })
	case learned:
	case isGraphQL:
		shape.Body = sample.Encode(selected)
	case answer != "":
		shape.Body = []byte(answer)
	case t.learned.Default != nil:
		shape = *t.learned.Default
	default:
		shape.Body = sample.Encode(t.Generic())
	}
	return config.Reply{Status: shape.Status, Body: inRPCEnvelope(shape.Body, r)}
}

// Generic returns the body that is sent where nothing better is known.
func (p *Plan) Generic() map[string]any {
	token := sample.Token(p.learned.Seed)
	return map[string]any{"id": token, "name": token, "status": p.learned.Words.Done}
}

// inRPCEnvelope makes a body the result of a JSON-RPC request, if r is one. Only the id is echoed.
func inRPCEnvelope(body json.RawMessage, r *mockupstream.Request) json.RawMessage {
	var call struct {
		Version string `json:"jsonrpc"`
		ID      json.RawMessage
	}
	if json.Unmarshal(r.Body, &call) != nil || call.Version != "2.0" {
		return body
	}
	result, _ := sample.Decode(body)
	if inner, wrapped := sample.Get(result, []string{"result"}); wrapped {
		result = inner
	}
	return sample.Encode(map[string]any{"jsonrpc": "2.0", "id": call.ID, "result": result})
}
