package scenario

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// oddReplies are replies that real APIs send, and that code which has met only whole JSON objects gets wrong.
func oddReplies() []Scenario {
	spoiled := func(id string, b history.Break, on func(*history.Tool, history.RouteUse) bool, needs string) Scenario {
		return Scenario{ID: id, Steps: steps{once(fault{Break: b}), call}, on: on, needs: needs, NeedsSuccess: true}
	}
	// Some HTTP clients hang on a cut body.
	cutJSON := spoiled("cut-read", history.Cut, readsBody(true), "a read of JSON")
	cutJSON.wait = time.Second
	return []Scenario{
		cutJSON,
		spoiled("cut-file", history.Cut, readsBody(false), "a read of a file"),
		spoiled("stream-cut", history.Cut, streams, "a stream"),
		spoiled("stream-ends-early", history.EarlyEnd, streams, "a stream"),
		spoiled("stream-error-event", history.ErrorEvent, streams, "a stream"),
		{ID: "graphql-null-data", Steps: steps{forever(fault{Break: history.NullData}), call}, on: repliesData, needs: "GraphQL", NeedsSuccess: true},
		{ID: "split-characters", Steps: steps{everywhere(fault{Break: history.Split}), call}, aim: allRoutes, on: hasBody, needs: "a reply with a body", NeedsSuccess: true},
		{ID: "204-after-commit", Steps: steps{once(fault{Status: http.StatusNoContent, AfterCommit: true}), call}, on: isLastWrite, needs: "a REST write that ends the call", NeedsSuccess: true},
		{ID: "later-page-fails", Steps: steps{forever(fault{}, fault{Status: 500}), call}, on: pagesLater, needs: "pages that follow another request", NeedsSuccess: true},
		{ID: "cursor-repeats", Steps: steps{replies(history.Replies{RepeatCursor: true}), call}, on: followsCursor, needs: "pages with a cursor", NeedsSuccess: true},
	}
}

func hasBody(tool *history.Tool, route history.RouteUse) bool {
	return route.ID.Method != http.MethodHead && len(healthyReply(tool, route)) > 1
}

func streams(tool *history.Tool, route history.RouteUse) bool {
	return slices.ContainsFunc(tool.Healthy.On(route.ID), func(e history.Exchange) bool { return e.Stream })
}

func readsBody(isJSON bool) func(*history.Tool, history.RouteUse) bool {
	return func(tool *history.Tool, route history.RouteUse) bool {
		return mayRead(tool, route) && hasBody(tool, route) && !streams(tool, route) && repliesJSON(tool, route) == isJSON
	}
}

func repliesData(tool *history.Tool, route history.RouteUse) bool {
	return route.ID.IsGraphQL() && strings.Contains(strings.ReplaceAll(healthyReply(tool, route), " ", ""), `"data":{"`)
}

// isLastWrite leaves out a write from whose reply a later request may need something, and RPC, which always has a body.
func isLastWrite(tool *history.Tool, route history.RouteUse) bool {
	followed := slices.ContainsFunc(tool.Routes[slices.Index(tool.Routes, route)+1:], func(r history.RouteUse) bool { return !r.Auxiliary })
	return mayWrite(tool, route) && route.ID.Operation == "" && !route.Auxiliary && !followed && !streams(tool, route)
}

// pagesLater leaves the first route to later-step-fails, which spares its first request.
func pagesLater(tool *history.Tool, route history.RouteUse) bool {
	return isPaged(tool, route) && !isFirstRoute(tool, route)
}

func isPaged(tool *history.Tool, route history.RouteUse) bool {
	return tool.Paging != nil && tool.Paging.Followed && tool.Paging.Route == route.ID
}

func followsCursor(tool *history.Tool, route history.RouteUse) bool {
	return isPaged(tool, route) && tool.Paging.Field != ""
}

// pastDoubt reports whether a call has gone on so long after a list or a job should have ended that it will not stop.
func (t Trial) pastDoubt(h *history.History) bool {
	injection, _ := t.Steps.Lone()
	if injection.Replies.RepeatCursor && t.Tool.Paging != nil {
		return len(h.On(t.Tool.Paging.Route)) > history.EndlessPages
	}
	states := injection.Replies.Job
	return t.Tool.Job != nil && len(states) > 0 && states[len(states)-1].Phase.IsRareEnd() &&
		len(h.On(t.Tool.Job.Poll)) >= len(states)+history.EndlessPolls
}
