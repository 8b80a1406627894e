package learn

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// This file has the operations that no selector leads to.

// answerLookupWithNothing finds the other half of a tool that creates a thing if it is missing, and otherwise updates
// it.
func (v *variation) answerLookupWithNothing(parent variant) error {
	awaited := parent.awaited()
	write := slices.IndexFunc(awaited, func(e history.Exchange) bool { return !e.Reads() })
	if write < 0 || parent.flagsOnly || !parent.good {
		return nil
	}
	i := slices.IndexFunc(awaited, func(e history.Exchange) bool {
		return e.Method == http.MethodGet && e.Start < awaited[write].Start && !parent.replies.Fixed(e)
	})
	if i < 0 {
		return nil
	}
	lookup := parent.suspect(awaited[i])
	lookup.status = http.StatusNotFound
	at, err := v.observe(parent.answering(lookup, json.RawMessage(`{"message":"Not Found"}`)))
	if err != nil {
		return err
	}
	writes := slices.ContainsFunc(at.awaited(), func(e history.Exchange) bool {
		return !e.Reads() && len(parent.history.On(e.Route)) == 0
	})
	if at.good && writes && v.isNew(at, sample.Selector{}) {
		v.add(variant{step: at, choices: parent.choices, labels: append(slices.Clone(parent.labels), "lookup=404")})
	}
	return nil
}

// lengthenLists finds the loop of a tool that writes once for each member of a list. With one member, a key that the
// writes share or a retry that starts over cannot show.
func (v *variation) lengthenLists(parent variant) error {
	var writes []history.Route
	for _, e := range parent.awaited() {
		if !e.Reads() {
			writes = append(writes, e.Route)
		}
	}
	isKnown := slices.ContainsFunc(writes, func(route history.Route) bool { return slices.Contains(v.looped, route) })
	if parent.flagsOnly || !parent.good || len(writes) == 0 || isKnown {
		return nil
	}
	given := decodeObject(v.in.Config.Arguments)
	for _, name := range slices.Sorted(maps.Keys(decodeObject(parent.arguments))) {
		arguments := decodeObject(parent.arguments)
		list, _ := arguments[name].([]any)
		if _, configured := given[name]; configured || len(list) != 1 {
			continue
		}
		second := sample.Another(list[0], v.in.Seed)
		if sample.Equal(second, list[0]) {
			continue
		}
		arguments[name] = append(list, second)
		at, err := v.observe(candidate{arguments: sample.Encode(arguments), replies: parent.replies})
		if err != nil {
			return err
		}
		if at.good && MostWrites(at.exchanges) > MostWrites(parent.exchanges) {
			v.add(variant{step: at, choices: parent.choices, labels: append(slices.Clone(parent.labels), name+"=two")})
			v.looped = append(v.looped, writes...)
			return nil
		}
	}
	return nil
}
