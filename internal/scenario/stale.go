package scenario

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// readAfterWrite gives the first read a reply of its own, so that a copy of that can be told from any later state.
var readAfterWrite = Scenario{
	ID: "read-write-read", Steps: steps{once(fault{Status: http.StatusOK}), call, call, call},
	on:   func(tool *history.Tool, route history.RouteUse) bool { return tool.Writer.Read == route.ID },
	when: func(tool *history.Tool, _ *history.Run) bool { return tool.Writer != nil }, needs: "a read of what another tool writes",
	fit: func(trial *Trial, route history.RouteUse, _ history.Settings) {
		trial.Stateful = trial.Tool.Cached
		trial.firstFault().Body, trial.Steps[2].Call = olderCopy(healthyReply(trial.Tool, route)), trial.Tool.Writer.Tool
	},
	wait: afterResult,
}

var anyString = sample.Parse([]byte(`{"type":"string"}`))

// olderCopy changes the free text in a reply.
func olderCopy(reply string) json.RawMessage {
	if !json.Valid([]byte(reply)) {
		return jsonOf(reply)
	}
	body, _ := sample.Decode([]byte(reply))
	sample.Walk(sample.Clone(body), func(at []string, value any) {
		if text, isText := value.(string); isText && anyString.IsText(sample.NameAt(at)) {
			body = sample.Set(body, at, text+"-before")
		}
	})
	return sample.Encode(body)
}

// FindWriters gives each tool that only reads a tool that writes to the same resource, or else to a part of it.
func FindWriters(tools []history.Tool) {
	writers, partWriters := map[string]string{}, map[string]string{}
	for _, tool := range slices.Backward(tools) {
		for _, e := range healthyRequests(&tool) {
			if route, _ := tool.Route(e.Route); tool.Writes(e.Route) && (route.Safety != history.Doubtful || e.Method == http.MethodPatch) {
				writers[e.Resource()], partWriters[path.Dir(e.Resource())] = tool.Name, tool.Name
			}
		}
	}
	for i := range tools {
		tool := &tools[i]
		for _, e := range healthyRequests(tool) {
			switch {
			case !tool.OnlyReads() || !e.Reads():
			case writers[e.Resource()] != "":
				tool.Writer = &history.Writer{Tool: writers[e.Resource()], Read: e.Route}
			case partWriters[e.Resource()] != "" && tool.Writer == nil:
				tool.Writer = &history.Writer{Tool: partWriters[e.Resource()], Read: e.Route, Part: true}
			}
		}
	}
}

// healthyRequests returns the requests for a resource that a successful healthy run waited for.
func healthyRequests(tool *history.Tool) []history.Exchange {
	if !tool.Succeeded || tool.Healthy == nil {
		return nil
	}
	return tool.Healthy.Where(func(e history.Exchange) bool {
		_, foreground := tool.Route(e.Route)
		return foreground && e.Resource() != ""
	})
}
