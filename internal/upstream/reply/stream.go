package reply

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

const (
	eventsType = "text/event-stream"
	linesType  = "application/x-ndjson"
)

var linesTypes = regexp.MustCompile(`ndjson|jsonl|json-lines|stream\+json`)

// answerParts are the text of a streamed answer. Each has characters of several bytes, for a fault to split.
var answerParts = []string{"A café ", "in Zürich ", "serves 抹茶 ", "and crêpes."}

// IsStream reports whether a reply is a stream of server-sent events or of JSON lines.
func IsStream(reply mockupstream.Reply) bool {
	return isEvents(reply) || linesTypes.MatchString(reply.Header.Get("Content-Type"))
}

func isEvents(reply mockupstream.Reply) bool {
	return strings.HasPrefix(reply.Header.Get("Content-Type"), eventsType)
}

// inKind turns a made-up JSON reply into a stream, if the request asks for one.
func inKind(reply mockupstream.Reply, r *mockupstream.Request) mockupstream.Reply {
	var asked struct {
		Stream   *bool
		Model    string
		Messages json.RawMessage
		Input    json.RawMessage
	}
	_ = json.Unmarshal(r.Body, &asked) // any other body asks for nothing
	accept := strings.ToLower(r.Header.Get("Accept"))
	takesEvents, takesLines := strings.Contains(accept, eventsType), linesTypes.MatchString(accept)
	// The SDKs of model APIs ask in the body, and accept JSON all the same.
	streams := asked.Stream != nil && *asked.Stream || r.Query.Get("stream") == "true" || r.Query.Get("alt") == "sse" ||
		(takesEvents || takesLines) && !strings.Contains(accept+",", "application/json,")
	endsWith := func(suffix string) bool { return strings.HasSuffix(trimSlash(r.Path), suffix) }

	switch {
	case asked.Model != "" && (endsWith("/api/chat") || endsWith("/api/generate")) && !takesEvents && (streams || asked.Stream == nil):
		return jsonLines(ollamaLines())
	case !streams:
		return reply
	case takesLines && !takesEvents:
		return jsonLines(progressOf(reply.Body))
	case endsWith(":streamGenerateContent"):
		return events(geminiEvents())
	case endsWith("/responses"):
		return events(responseEvents())
	case endsWith("/messages") && asked.Messages != nil:
		return events(anthropicEvents())
	case endsWith("/completions") || asked.Messages != nil:
		return events(completionEvents())
	case asked.Input != nil && asked.Stream != nil: // the Responses API under another path
		return events(responseEvents())
	case takesEvents:
		return events(progressOf(reply.Body))
	}
	return reply
}

// events frames data as the HTML standard's section on server-sent events says. Data whose first field is its type
// gets that as the event's name.
func events(all []string) mockupstream.Reply {
	var body bytes.Buffer
	for _, data := range all {
		if rest, typed := strings.CutPrefix(data, `{"type":"`); typed {
			fmt.Fprintf(&body, "event: %s\n", rest[:strings.IndexByte(rest, '"')])
		}
		fmt.Fprintf(&body, "data: %s\n\n", data)
	}
	return mockupstream.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {eventsType + "; charset=utf-8"}}, Body: body.Bytes()}
}

func jsonLines(all []string) mockupstream.Reply {
	return mockupstream.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {linesType}}, Body: []byte(strings.Join(all, "\n") + "\n")}
}

// progressOf streams the reply of an unknown API: a list member by member, and an object as work that ends in it.
func progressOf(body json.RawMessage) []string {
	value, _ := sample.Decode(body)
	var all []string
	if list, isList := value.([]any); isList {
		for _, member := range list {
			all = append(all, string(sample.Encode(member)))
		}
		return all
	}
	for i, part := range answerParts {
		all = append(all, string(editObject(sample.Encode(value), func(object map[string]any) {
			last := i == len(answerParts)-1
			if status, _ := object["status"].(string); !last && sample.MeansDone(status) {
				object["status"] = WordsFor(status, nil).of(history.JobPending)
			}
			merge(object, map[string]any{"text": part, "content": part, "done": last})
		})))
	}
	return all
}

// eachPart puts each part of the answer, quoted, into a format.
func eachPart(format string) []string {
	var all []string
	for _, part := range answerParts {
		all = append(all, fmt.Sprintf(format, sample.Encode(part)))
	}
	return all
}
