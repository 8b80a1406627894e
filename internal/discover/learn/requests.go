package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// requested names the requests that a call waited for and its later writes, without the traces that any value of a
// selector leaves: one piece of code reads /news/daily and /news/weekly, and an optional argument only adds its field
// to a body. A tool that takes any text pastes it into the path of a write too.
func (at *step) requested(selector sample.Selector) []string {
	awaited := at.awaited()
	if result := at.history.Result(); result != nil {
		awaited = append(awaited, at.history.Where(func(e history.Exchange) bool { return e.Start > result.At && !e.Reads() })...)
	}
	for i, e := range awaited {
		segments := strings.Split(e.Route.Path, "/")
		for j, segment := range segments {
			if (e.Reads() || selector.Described) && slices.Contains(textsAmong(selector.Values), segment) {
				segments[j] = "*"
			}
		}
		awaited[i].Route.Path = strings.Join(segments, "/")
		if !selector.Required {
			awaited[i].Body = ""
		}
	}
	return Requests(awaited)
}

// Requests names each kind of request by its route and the top-level fields of its body, in sorted order.
func Requests(exchanges []history.Exchange) []string {
	kinds := map[string]bool{}
	for _, e := range exchanges {
		if !e.TokenRequest {
			kinds[fmt.Sprint(e.Route, slices.Sorted(maps.Keys(decodeObject([]byte(e.Body)))))] = true
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}

// MostWrites is the number of different requests that may write, on the route that has the most.
func MostWrites(exchanges []history.Exchange) (most int) {
	counts := map[history.Route]int{}
	for i, e := range exchanges {
		if !e.Reads() && !e.TokenRequest && !slices.ContainsFunc(exchanges[:i], e.Identical) {
			counts[e.Route]++
			most = max(most, counts[e.Route])
		}
	}
	return most
}
