package client

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
)

type content struct {
	Text     string `json:"text"`
	Resource struct {
		Text string `json:"text"`
	} `json:"resource"`
}

// resultOf reads a response as a model would. A field of the wrong type is left out. The result keeps the start of whole.
func resultOf(m *message, secrets *secret.Set) (_ *history.Result, whole string) {
	var body struct {
		Code    int             `json:"code"`
		Message string          `json:"message"`
		Data    json.RawMessage `json:"data"`

		IsError bool `json:"isError"`
		// A tool has Content, a resource Contents, and a prompt Messages.
		Content  []content `json:"content"`
		Contents []content `json:"contents"`
		Messages []struct {
			Content content `json:"content"`
		} `json:"messages"`
		Structured json.RawMessage `json:"structuredContent,omitempty"`
		Meta       json.RawMessage `json:"_meta,omitempty"`
		ResultType string          `json:"resultType"`
		Task       json.RawMessage `json:"task"`
	}
	result := &history.Result{RPCError: m.failed()}
	var texts, details []string
	if result.RPCError {
		_ = json.Unmarshal(m.Error, &body)
		result.RPCCode, texts = body.Code, []string{body.Message}
	} else {
		_ = json.Unmarshal(m.Result, &body)
		result.IsError = body.IsError
		parts := slices.Concat(body.Content, body.Contents)
		for _, message := range body.Messages {
			parts = append(parts, message.Content)
		}
		for _, part := range parts {
			texts = append(texts, part.Text+part.Resource.Text)
		}
	}
	switch {
	case body.ResultType == "input_required" || body.ResultType == "task":
		result.Unfinished = body.ResultType
	case present(body.Task) && body.Content == nil:
		result.Unfinished = "task"
	}
	for _, raw := range []json.RawMessage{body.Meta, body.Structured, body.Data} {
		if present(raw) {
			details = append(details, string(raw))
		}
	}
	text, detail := strings.Join(texts, "\n"), strings.Join(details, "\n")
	result.Size = max(len(text), len(body.Structured), len(body.Data))
	text, detail = secrets.Mask(text), secrets.Mask(detail)
	result.Text, result.Details = secret.Cut(text, keptOfText), secret.Cut(detail, keptOfText/4)
	return result, text + "\n" + detail
}
