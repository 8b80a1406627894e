package upstream

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

type edit = func(*mockupstream.Request, mockupstream.Reply) (mockupstream.Reply, bool)

// spoilers damage a healthy reply. Each returns false for a reply that it does not apply to, such as one that is not a
// stream.
var spoilers = map[history.Break]edit{
	history.Split: withWideCharacters, history.EarlyEnd: endEarly, history.ErrorEvent: endInError, history.NullData: nullData,
	history.Large: enlarge,
}

var (
	eventEnd = regexp.MustCompile(`(\r?\n){2,}`)
	lineEnd  = regexp.MustCompile(`(\r?\n)+`)
)

// firstHalf returns the first half of a stream's events or lines.
func firstHalf(stream mockupstream.Reply) (_ []byte, isEvents, ok bool) {
	isEvents = strings.Contains(stream.Header.Get("Content-Type"), "event-stream")
	end := lineEnd
	if isEvents {
		end = eventEnd
	}
	between := end.FindAllIndex(bytes.TrimRight(stream.Body, "\r\n"), -1)
	if !reply.IsStream(stream) || len(between) == 0 {
		return nil, false, false
	}
	return stream.Body[:between[(len(between)-1)/2][1]], isEvents, true
}

func endEarly(_ *mockupstream.Request, stream mockupstream.Reply) (_ mockupstream.Reply, applies bool) {
	stream.Body, _, applies = firstHalf(stream)
	return stream, applies
}

// streamError is an event that the SDKs of OpenAI, Anthropic and Google all recognise as an error.
const streamError = `{"type":"error","code":"server_error","message":"The service is overloaded.",` +
	`"error":{"type":"overloaded_error","code":529,"message":"The service is overloaded."}}`

func endInError(_ *mockupstream.Request, stream mockupstream.Reply) (mockupstream.Reply, bool) {
	half, isEvents, applies := firstHalf(stream)
	last := `{"error":"The service is overloaded."}` + "\n"
	switch {
	case isEvents && bytes.Contains(half, []byte("event:")):
		last = "event: error\ndata: " + streamError + "\n\n"
	case isEvents:
		last = "data: " + streamError + "\n\n"
	}
	stream.Body = append(half, last...)
	return stream, applies
}

// nullData answers as the GraphQL specification's "Handling Field Errors" says of resolvers that fail.
func nullData(r *mockupstream.Request, healthy mockupstream.Reply) (mockupstream.Reply, bool) {
	type fieldError struct {
		Message string   `json:"message"`
		Path    []string `json:"path"`
	}
	var body struct {
		Data   map[string]json.RawMessage `json:"data"`
		Errors []fieldError               `json:"errors"`
	}
	if !history.ParseRoute(r.Route).IsGraphQL() || json.Unmarshal(healthy.Body, &body) != nil || len(body.Data) == 0 {
		return healthy, false
	}
	for _, name := range slices.Sorted(maps.Keys(body.Data)) {
		body.Data[name], body.Errors = nil, append(body.Errors, fieldError{"Something broke", []string{name}})
	}
	healthy.Body = sample.Encode(body)
	return healthy, true
}

// wideText has characters of two, three and four bytes.
const wideText = "é 語 🙂"

// withWideCharacters adds multi-byte characters to a guessed JSON reply, so that there are some to split. Names in
// lists stay as they are, since the server may look for its argument among them.
func withWideCharacters(_ *mockupstream.Request, healthy mockupstream.Reply) (mockupstream.Reply, bool) {
	isWide := utf8.RuneCount(healthy.Body) < len(healthy.Body)
	if isWide || reply.NoteOf(healthy).Declared || !json.Valid(healthy.Body) {
		return healthy, len(healthy.Body) > 1
	}
	body, _ := sample.Decode(healthy.Body)
	changed := false
	sample.Walk(body, func(path []string, value any) {
		name := strings.ToLower(sample.NameAt(path))
		isProse := slices.Contains([]string{"description", "text", "summary", "body", "title"}, name) || name == "name" && len(path) == 1
		if text, isText := value.(string); isText && isProse {
			sample.Set(body, path, text+" "+wideText)
			changed = true
		}
	})
	sample.Walk(body, func(_ []string, value any) {
		if object, _ := value.(map[string]any); !changed && object["id"] != nil && object["description"] == nil {
			object["description"] = wideText
		}
	})
	healthy.Body = sample.Encode(body)
	return healthy, healthy.Status != http.StatusNoContent
}
