package reply

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/mockupstream"
)

// These are the replies of the common model APIs. In each stream, only the last events say that the answer is whole.

// modelAnswer returns the body with which a model API answers a request that does not stream, or "" for any other API.
func modelAnswer(r *mockupstream.Request) string {
	endsWith := func(suffix string) bool { return strings.HasSuffix(trimSlash(r.Path), suffix) }
	text := string(sample.Encode(strings.Join(answerParts, "")))
	switch {
	case r.Method != http.MethodPost:
	case endsWith(":generateContent"):
		return geminiCandidate + text + geminiEnd
	case r.Field("model") == "" && !endsWith("/chat/completions"): // Azure names the model in the path
	case endsWith("/completions"):
		return `{"id":"chatcmpl-10001","object":"chat.completion","created":1700000000,"model":"sample",` +
			`"choices":[{"index":0,"message":{"role":"assistant","content":` + text + `},"text":` + text +
			`,"finish_reason":"stop"}],` + completionUsage + `}`
	case endsWith("/responses"):
		all := responseEvents()
		var last struct{ Response json.RawMessage }
		_ = json.Unmarshal([]byte(all[len(all)-1]), &last) // it is our own JSON
		return string(last.Response)
	case endsWith("/messages"):
		return `{"id":"msg_10001","type":"message","role":"assistant","model":"sample",` +
			`"content":[{"type":"text","text":` + text + `}],` +
			`"stop_reason":"end_turn","stop_sequence":null,"usage":{"input_tokens":1,"output_tokens":4}}`
	case endsWith("/api/chat"), endsWith("/api/generate"):
		return fmt.Sprintf(ollamaLine, text) + ollamaEnd
	}
	return ""
}

const (
	completionUsage = `"usage":{"prompt_tokens":1,"completion_tokens":4,"total_tokens":5}`

	geminiCandidate = `{"candidates":[{"index":0,"content":{"role":"model","parts":[{"text":`
	geminiEnd       = `}]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":4,"totalTokenCount":5}}`

	ollamaLine = `{"model":"sample","created_at":"2024-01-01T00:00:00Z","response":%[1]s,` +
		`"message":{"role":"assistant","content":%[1]s},`
	ollamaEnd = `"done":true,"done_reason":"stop"}`
)

// completionEvents follow OpenAI's chat completions, which many vendors copy, and its older text completions.
func completionEvents() []string {
	const chunk = `{"id":"chatcmpl-10001","object":"chat.completion.chunk","created":1700000000,"model":"sample","choices":[{"index":0,`
	parts := eachPart(chunk + `"delta":{"content":%[1]s},"text":%[1]s,"finish_reason":null}]}`)
	parts[0] = strings.Replace(parts[0], `"delta":{`, `"delta":{"role":"assistant",`, 1)
	return append(parts,
		chunk+`"delta":{},"text":"","finish_reason":"stop"}],`+completionUsage+`}`, "[DONE]")
}

// responseEvents follow OpenAI's Responses API.
func responseEvents() []string {
	const (
		response = `"response":{"id":"resp_10001","object":"response","created_at":1700000000,"model":"sample",`
		message  = `{"id":"msg_10001","type":"message","role":"assistant",`
		place    = `"item_id":"msg_10001","output_index":0,"content_index":0,`
	)
	text := string(sample.Encode(strings.Join(answerParts, "")))
	part := `{"type":"output_text","annotations":[],"text":` + text + `}`
	whole := message + `"status":"completed","content":[` + part + `]}`
	all := slices.Concat([]string{
		`{"type":"response.created",` + response + `"status":"in_progress","output":[]}}`,
		`{"type":"response.output_item.added","output_index":0,"item":` + message + `"status":"in_progress","content":[]}}`,
		`{"type":"response.content_part.added",` + place + `"part":{"type":"output_text","annotations":[],"text":""}}`,
	}, eachPart(`{"type":"response.output_text.delta",`+place+`"logprobs":[],"delta":%s}`), []string{
		`{"type":"response.output_text.done",` + place + `"logprobs":[],"text":` + text + `}`,
		`{"type":"response.content_part.done",` + place + `"part":` + part + `}`,
		`{"type":"response.output_item.done","output_index":0,"item":` + whole + `}`,
		`{"type":"response.completed",` + response + `"status":"completed","output":[` + whole + `],` +
			`"usage":{"input_tokens":1,"output_tokens":4,"total_tokens":5}}}`,
	})
	for i, event := range all {
		all[i] = fmt.Sprintf(`%s,"sequence_number":%d}`, strings.TrimSuffix(event, "}"), i)
	}
	return all
}

// anthropicEvents follow Anthropic's Messages API.
func anthropicEvents() []string {
	return slices.Concat([]string{
		`{"type":"message_start","message":{"id":"msg_10001","type":"message","role":"assistant","model":"sample","content":[],` +
			`"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
	}, eachPart(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`), []string{
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":{"output_tokens":4}}`,
		`{"type":"message_stop"}`,
	})
}

// geminiEvents follow Google's streamGenerateContent.
func geminiEvents() []string {
	return append(eachPart(geminiCandidate+`%s}]}}]}`), geminiCandidate+`""`+geminiEnd)
}

// ollamaLines follow Ollama's chat and generate, which stream unless they are told not to.
func ollamaLines() []string {
	return append(eachPart(ollamaLine+`"done":false}`), fmt.Sprintf(ollamaLine, `""`)+ollamaEnd)
}
