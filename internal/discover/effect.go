package discover

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// This file finds out whether replies have any effect on a call.

// findOptional fails each route of a tool in turn, and marks those without which the call goes the same way.
func (e *exploration) findOptional(ctx context.Context) error {
	tool := &e.Tool
	if len(tool.Routes) < 2 || !tool.Healthy.Result().Succeeded() || !e.outcome.Succeeded {
		return nil
	}
	var trials []scenario.Trial
	for _, route := range tool.Routes {
		trials = append(trials, scenario.Without(tool, route.ID))
	}
	seen, err := e.runTogether(ctx, e.Found, trials)
	if err == nil {
		weighRoutes(tool, seen)
	}
	return err
}

// weighRoutes takes, for each route, a call in which it failed. An optional route on a host of its own, such as
// telemetry, is no step of the tool. It stays under test only if it is a write that is sent again.
func weighRoutes(tool *history.Tool, without []*history.History) {
	var neededHosts []string
	for i, route := range tool.Routes {
		if tool.Routes[i].Optional = goesAlike(tool, without[i], route.ID); !tool.Routes[i].Optional {
			neededHosts = append(neededHosts, route.ID.Host)
		}
	}
	var kept []history.RouteUse
	for i, route := range tool.Routes {
		if len(neededHosts) > 0 {
			route.Auxiliary = route.Optional && (route.Auxiliary || !slices.Contains(neededHosts, route.ID.Host))
		}
		resent := !route.ID.Reads() && len(without[i].On(route.ID)) > route.Count
		if route.Auxiliary && route.Optional && len(neededHosts) > 0 && !resent {
			tool.Background = append(tool.Background, route.ID)
		} else {
			kept = append(kept, route)
		}
	}
	tool.Routes = kept
}

// goesAlike reports whether a call in which one route failed had the healthy run's result and its other requests.
// Bodies are compared by size, since they may hold times and keys.
func goesAlike(tool *history.Tool, h *history.History, failed history.Route) bool {
	sizes := func(h *history.History, route history.Route) (all []int64) {
		for _, e := range h.On(route) {
			all = append(all, e.BodySize)
		}
		return all
	}
	isNew := func(e history.Exchange) bool { return !e.TokenRequest && len(tool.Healthy.On(e.Route)) == 0 }
	return len(h.Faulted()) > 0 && h.Result().ReadsLike(tool.Healthy.Result()) && len(h.Where(isNew)) == 0 &&
		!slices.ContainsFunc(tool.Routes, func(r history.RouteUse) bool {
			return r.ID != failed && !slices.Equal(sizes(h, r.ID), sizes(tool.Healthy, r.ID))
		})
}

// weighSuccess settles a doubtful success by what the tool says when every connection is reset. If that is the same,
// the success is hollow. A result that only reads like an error is a success if it shows the reply, and the tool
// does flag a real failure.
func (e *exploration) weighSuccess(ctx context.Context) error {
	tool := &e.Tool
	if !tool.Healthy.Result().Succeeded() || !tool.Reached || tool.Fallback || tool.Succeeded == quotesReply(tool.Healthy) {
		return nil
	}
	seen, err := e.runTogether(ctx, e.Found, []scenario.Trial{scenario.ResetEverywhere(tool)})
	switch {
	case err != nil:
	case tool.Succeeded && isHollow(tool, seen[0]):
		tool.Hollow, tool.Succeeded = true, false
		tool.Reason = "Its result is the same when every connection is reset, so it does not show that the call worked"
	case !tool.Succeeded && seen[0].Result().Failed():
		tool.Succeeded, tool.Reason, tool.Remedy, e.Remedy = true, "", "", config.Remedy{}
	}
	return err
}

func isHollow(tool *history.Tool, reset *history.History) bool {
	needed := slices.ContainsFunc(tool.Routes, func(r history.RouteUse) bool { return !r.Auxiliary })
	return needed && reset.Fired && reset.Result().ReadsLike(tool.Healthy.Result())
}

// quotesReply reports whether the result holds a text that only a reply could have given it.
func quotesReply(h *history.History) (found bool) {
	const shortest = 8 // a shorter text could be anyone's
	for _, e := range h.Exchanges {
		body, _ := sample.Decode(json.RawMessage(e.Reply))
		sample.Walk(body, func(_ []string, value any) {
			text, _ := value.(string)
			found = found || len(text) >= shortest && strings.Contains(h.Result().Text, text) && !strings.Contains(string(h.Subject().Arguments), text)
		})
	}
	return found
}
