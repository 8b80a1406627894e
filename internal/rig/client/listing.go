package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpconform/conform/internal/history"
)

// Limits on each of a server's lists.
const (
	maxTools = 2000
	maxPages = 250
)

// Tool is an entry of tools/list. Its schemas may be empty or invalid.
type Tool struct {
	Kind         history.Kind    `json:"-"`
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema"`
	Annotations  struct {
		ReadOnly    *bool `json:"readOnlyHint"`
		Destructive *bool `json:"destructiveHint"`
		Idempotent  bool  `json:"idempotentHint"`
	} `json:"annotations"`
	Execution struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
}

// ReadOnly reports whether the tool is annotated so.
func (t Tool) ReadOnly() bool { return t.Annotations.ReadOnly != nil && *t.Annotations.ReadOnly }

// List starts a tools/list, which is the one request that every server of every revision answers.
// An empty cursor asks for the first page.
func (s *Session) List(ctx context.Context, cursor string) *Request {
	params := map[string]any{}
	if cursor != "" {
		params["cursor"] = cursor
	}
	return s.start(ctx, func(ctx context.Context, r *Request) error {
		_, err := s.send(ctx, r.exchange("tools/list", nil), params, nil)
		return err
	})
}

// Ping starts a ping. The newest revision has none, but its refusal is an answer too.
func (s *Session) Ping(ctx context.Context) *Request {
	return s.start(ctx, func(ctx context.Context, r *Request) error {
		_, err := s.send(ctx, r.exchange("ping", nil), nil, nil)
		return err
	})
}

// Tools lists every page of tools. A server that offers only resources or prompts has none.
func (s *Session) Tools(ctx context.Context) ([]Tool, error) {
	tools, err := list[Tool](ctx, s, "tools/list", "tools")
	offers := s.wire.terms().Capabilities
	if err != nil && (!isUnknownMethod(err) || !present(offers.Resources) && !present(offers.Prompts)) {
		return nil, err
	}
	byName := map[string]Tool{}
	for _, tool := range slices.Backward(tools) {
		byName[tool.Name] = tool
	}
	s.listed.Store(&byName)
	return tools, nil
}

// list reads every page of a list, whose entries are under field.
func list[T any](ctx context.Context, s *Session, method, field string) ([]T, error) {
	var all []T
	params, size, seen := map[string]any{}, 0, map[string]bool{}
	for range maxPages {
		page, err := s.page(ctx, method, params)
		// An empty cursor is valid, but some servers use it to mean the end. Given it back, they fail or start over.
		doubtful := params["cursor"] == ""
		if _, refused := errors.AsType[*jsonrpc.Error](err); refused && doubtful {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if doubtful && seen[string(page[field])] {
			return all, nil
		}
		seen[string(page[field])], size = true, size+len(page[field])
		if all = append(all, loosely[[]T](page[field])...); len(all) > maxTools || size > 2*MaxFrameBytes {
			break
		}
		var cursor string
		if !present(page["nextCursor"]) || json.Unmarshal(page["nextCursor"], &cursor) != nil {
			return all, nil
		}
		params["cursor"] = cursor
	}
	return all, limitError{method, field}
}

type limitError struct{ method, entries string }

func (e limitError) Error() string {
	return fmt.Sprintf("%s exceeds the limit of %d %s, %d pages or %d MiB", e.method, maxTools, e.entries, maxPages, 2*MaxFrameBytes>>20)
}

func (s *Session) page(ctx context.Context, method string, params map[string]any) (map[string]json.RawMessage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // a stream may stay open after its response
	secrets := s.wire.tap.secrets
	response, err := s.send(ctx, (&Request{}).exchange(method, nil), params, nil)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s got no response: %s", method, secrets.Keep(err.Error(), keptOfFrame))
	case response.failed():
		refusal := loosely[jsonrpc.Error](response.Error)
		refusal.Message = secrets.Keep(refusal.Message, keptOfFrame)
		return nil, fmt.Errorf("%s failed: %w", method, &refusal)
	}
	return loosely[map[string]json.RawMessage](response.Result), nil
}

func isUnknownMethod(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && refusal.Code == jsonrpc.CodeMethodNotFound
}
