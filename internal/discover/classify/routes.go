// Package classify turns records of calls into facts about a tool and its routes. Its functions are pure, and all that
// conform reads into names is here. A name or an annotation may lower a verdict, and never removes a trial.
package classify

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// Routes returns the routes of a healthy run in order of first use. Token requests, and those that the server sends
// whether or not it is called, are background.
func Routes(healthy *history.History) (routes []history.RouteUse, background []history.Route) {
	over, _ := healthy.AllOverAt()
	for _, e := range healthy.Where(func(e history.Exchange) bool { return !e.TokenRequest }) {
		i := slices.IndexFunc(routes, func(r history.RouteUse) bool { return r.ID == e.Route })
		if i < 0 {
			i, routes = len(routes), append(routes, history.RouteUse{ID: e.Route, Unawaited: e.Start > over})
		}
		routes[i].Count++
		if e.Committed {
			routes[i].Commits++
		}
	}
	for _, e := range healthy.Exchanges {
		own := slices.ContainsFunc(routes, func(r history.RouteUse) bool { return r.ID == e.Route })
		if !own && !slices.Contains(background, e.Route) {
			background = append(background, e.Route)
		}
	}
	return routes, background
}

// Repeat takes two more calls in a row on the instance of the healthy run. What the first of them leaves out, the
// server keeps for good. What only the second leaves out, it caches.
func Repeat(tool *history.Tool, again *history.History) {
	each := again.DuringEach()
	tool.Cached = false
	sent := func(call int, route history.RouteUse) int {
		if call >= len(each) {
			return 0
		}
		return len(slices.DeleteFunc(slices.Clone(each[call]), func(e history.Exchange) bool { return e.Route != route.ID }))
	}
	for i, route := range tool.Routes {
		if route.Unawaited { // it may have come at any time, and in one batch for both calls
			tool.Routes[i].Once = sent(0, route)+sent(1, route) < route.Count
			continue
		}
		tool.Routes[i].Once = sent(0, route) < route.Count || again.Result().Failed() != tool.Healthy.Result().Failed()
		tool.Cached = tool.Cached || !route.Auxiliary && sent(1, route) < route.Count
	}
}

// EndedMeanwhile reports whether a call ended as the healthy one did while its replies were held.
// One that failed or asked again has timed out on a reply, and so did need it.
func EndedMeanwhile(tool *history.Tool, h *history.History) bool {
	result := h.Result()
	held, faulted := h.FirstFaulted()
	if result == nil || !faulted || result.Failed() != tool.Healthy.Result().Failed() {
		return false
	}
	asked := h.Where(func(e history.Exchange) bool { return e.Route == held.Route && e.Start < result.At })
	return len(asked) <= len(tool.Healthy.On(held.Route)) && result.At < held.Start+time.Duration(held.Fault.Delay)
}

// GoesAlike reports whether a call in which one route failed had the healthy run's result and its other requests.
// Bodies are compared by size, since they may hold times and keys.
func GoesAlike(tool *history.Tool, h *history.History, failed history.Route) bool {
	sizes := func(h *history.History, route history.Route) (all []int64) {
		for _, e := range h.On(route) {
			all = append(all, e.BodySize)
		}
		return all
	}
	isNew := func(e history.Exchange) bool { return !e.TokenRequest && len(tool.Healthy.On(e.Route)) == 0 }
	return len(h.Faulted()) > 0 && h.Result().ReadsLike(tool.Healthy.Result()) && len(h.Where(isNew)) == 0 &&
		!slices.ContainsFunc(tool.Routes, func(r history.RouteUse) bool {
			return r.ID != failed && !r.Unawaited && !r.Once && !slices.Equal(sizes(h, r.ID), sizes(tool.Healthy, r.ID))
		})
}

// EndAlike reports whether two attempts of a trial had the same result, after requests on the same routes.
func EndAlike(a, b *history.History) bool {
	routes := func(h *history.History) (all []history.Route) {
		for _, e := range h.Where(func(e history.Exchange) bool { return !e.TokenRequest && e.Start < h.Result().At }) {
			all = append(all, e.Route)
		}
		return slices.Compact(all)
	}
	return a.Answered && b.Answered && a.Result().ReadsLike(b.Result()) && slices.Equal(routes(a), routes(b))
}

// Sides marks the requests that are no step towards the result: those that the call does not wait for, and those that
// it can do without and that go to a host which it does not need. A name can only call one of those telemetry.
func Sides(e Input) {
	tool, saysItWrites := e.Tool, e.Effect == config.Mutates || e.ReadOnly != nil && !*e.ReadOnly
	var neededHosts []string
	for _, route := range tool.Routes {
		if !route.Optional && !route.Unawaited {
			neededHosts = append(neededHosts, route.ID.Host)
		}
	}
	for i, route := range tool.Routes {
		elsewhere := len(neededHosts) > 0 && !slices.Contains(neededHosts, route.ID.Host)
		tool.Routes[i].Auxiliary = route.Unawaited || route.Optional && elsewhere
		named := namesTelemetry(route.ID) && !saysItWrites
		if len(neededHosts) > 0 {
			named = namesTelemetry(route.ID) || reports.MatchString(route.ID.String())
		}
		tool.Routes[i].Telemetry = named && (route.Unawaited || route.Optional)
	}
}

// IsHollow reports whether a tool says the same when every connection is reset, although it has a request that matters.
func IsHollow(tool *history.Tool, reset *history.History) bool {
	needed := slices.ContainsFunc(tool.Routes, func(r history.RouteUse) bool { return !r.Auxiliary && !r.Telemetry })
	return needed && reset.Fired && reset.Result().ReadsLike(tool.Healthy.Result())
}

// QuotesReply reports whether the result holds a text that only a reply could have given it.
func QuotesReply(h *history.History) (found bool) {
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

// Pause returns how long the server waited before it sent a faulted request again, or zero if it did not.
func Pause(tool *history.Tool, h *history.History) time.Duration {
	if faulted, fired := h.FirstFaulted(); fired {
		for _, attempt := range tool.Attempts(h, faulted) {
			if attempt.Start > faulted.Replied {
				return attempt.Start - faulted.Replied
			}
		}
	}
	return 0
}
