package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Transport connects a session to a server. See [Stdio] and [HTTP].
type Transport func(*wire) mcp.Transport

// Session is an open MCP session.
type Session struct {
	// Name and Version are the server's own; Protocol is the revision agreed on.
	Name, Version, Protocol string

	sdk  *mcp.ClientSession
	wire *wire
	// listed holds the tools by name, once they have been listed.
	listed atomic.Pointer[map[string]Tool]
}

// Connect opens a session, asking for the given revision, or for the newest if that is empty.
//
// The client declares no capabilities. Many servers ask a client that can elicit to confirm each write,
// and to decline would leave those writes untested.
//
// The clock can jump during the handshake if ctx carries a task.
func Connect(ctx context.Context, tap *Tap, transport Transport, revision string) (*Session, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "conform", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	client.AddSendingMiddleware(sendAsWritten)
	client.AddReceivingMiddleware(declineElicitation)
	for _, method := range []string{methodAsWritten, methodTaskGet, methodTaskResult, methodTaskUpdate, methodTaskCancel} {
		if err := mcp.AddSendingCustomMethod[*outgoing, *mcp.ResultBase](client, method); err != nil {
			return nil, err
		}
	}
	w := newWire(tap)
	way := transport(w)
	sdk, err := client.Connect(ctx, way, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		return nil, err
	}
	agreed := sdk.InitializeResult()
	w.agree(func(t *terms) { t.Revision = agreed.ProtocolVersion })
	s := &Session{sdk: sdk, wire: w, Protocol: agreed.ProtocolVersion}
	if info := agreed.ServerInfo; info != nil {
		s.Name, s.Version = tap.secrets.Keep(info.Name, keptOfFrame), tap.secrets.Keep(info.Version, keptOfFrame)
	}
	// Only the list says which arguments go in headers too, and which tools must be called as tasks.
	if _, overHTTP := way.(*httpConnection); overHTTP && w.terms().stateless() || w.terms().takesTaskField() {
		if _, _ = s.Tools(ctx); ctx.Err() != nil { // a broken list is reported to whoever asks for it
			s.Close()
			return nil, ctx.Err()
		}
	}
	return s, nil
}

// Close ends the session. Its requests must have been released.
func (s *Session) Close() { _ = s.sdk.Close() } // the server may be gone already

// outgoing is a request as the client wrote it. The SDK's own types cannot hold an empty cursor or a task,
// and its methods answer from a cache.
type outgoing struct {
	mcp.ParamsBase
	method string
	params map[string]any
}

func (o *outgoing) MarshalJSON() ([]byte, error) {
	params := map[string]any{}
	if maps.Copy(params, o.params); len(o.Meta) > 0 {
		params["_meta"] = o.Meta
	}
	return json.Marshal(params)
}

// methodAsWritten is a placeholder method that is never sent. The SDK accepts custom params only for custom methods, so
// sendAsWritten swaps in the real method afterwards.
const methodAsWritten = "conform/as-written"

func sendAsWritten(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if o, ok := req.GetParams().(*outgoing); ok {
			_, err := next(ctx, o.method, req)
			return &mcp.ResultBase{}, err
		}
		return next(ctx, method, req)
	}
}

func declineElicitation(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method == methodElicit {
			return declined(), nil
		}
		return next(ctx, method, req)
	}
}

func declined() *mcp.ElicitResult { return &mcp.ElicitResult{Action: "decline"} }

// send makes one exchange, and returns its response as it came over the wire.
func (s *Session) send(ctx context.Context, x *exchange, params map[string]any, meta mcp.Meta) (*message, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	o := &outgoing{mcp.ParamsBase{Meta: maps.Clone(meta)}, x.method, params}
	_, err := mcp.CallCustomMethod[*outgoing, *mcp.ResultBase](context.WithValue(ctx, exchangeKey{}, x), s.sdk, methodAsWritten, o)
	switch {
	case x.isOver() && x.response != nil:
		return x.response, nil
	case x.isOver():
		return nil, errors.New(x.failure)
	case ctx.Err() != nil:
		s.wire.expectWrite(unsent{cancels: true, id: x.id})
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("the connection ended: %w", err)
}

// exchange returns a further exchange of the request. If conclude is nil, any response ends the request.
func (r *Request) exchange(method string, conclude func(*message) *message) *exchange {
	x := newExchange(method)
	if x.request, x.conclude = r, conclude; conclude == nil {
		x.conclude = func(m *message) *message { return m }
	}
	return x
}
