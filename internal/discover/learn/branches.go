package learn

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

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

// addOptionalArguments finds the writes that an optional argument leads to, as in a tool that updates a thing if it is
// given an id, and otherwise creates one. One call with all of them decides whether to try each.
func (v *variation) addOptionalArguments(parent variant) error {
	if parent.flagsOnly || !parent.good {
		return nil
	}
	in := v.in
	in.Known = &Known{Choices: parent.choices}
	maker, current := newArguments(in), decodeObject(parent.arguments)
	optional := decodeObject(maker.fuller(parent.arguments))
	maps.DeleteFunc(optional, func(name string, _ any) bool { _, given := current[name]; return given })
	for _, selector := range maker.schema.Selectors(current) {
		delete(optional, selector.Path[0])
	}
	callWith := func(added map[string]any) (*step, error) {
		return v.observe(candidate{arguments: sample.Encode(overlay(decodeObject(parent.arguments), added)), replies: parent.replies})
	}
	if len(optional) > 1 {
		if at, err := callWith(optional); err != nil || at.good && !v.hasNewWrite(at) {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(optional)) {
		if v.isSpent() {
			v.cut = true
			break
		}
		at, err := callWith(map[string]any{name: optional[name]})
		if err != nil {
			return err
		}
		if at.good && v.hasNewWrite(at) {
			v.add(variant{step: at, choices: parent.choices, labels: append(slices.Clone(parent.labels), name+"=given")})
		}
	}
	return nil
}

// hasNewWrite reports whether a call waited for a write that no known call makes. An argument in place of a default, as in
// /teams/{id}/notes for /teams/main/notes, makes none.
func (v *variation) hasNewWrite(at *step) bool {
	isArgument := func(segment string) bool {
		return segment == "{id}" || strings.Contains(string(at.arguments), strconv.Quote(segment))
	}
	return slices.ContainsFunc(at.awaited(), func(e history.Exchange) bool {
		isSame := func(known history.Exchange) bool {
			return known.Method == e.Method && known.Route.Operation == e.Route.Operation &&
				slices.EqualFunc(strings.Split(e.Route.Path, "/"), strings.Split(known.Route.Path, "/"), func(own, other string) bool {
					return own == other || isArgument(own)
				})
		}
		return !e.Reads() && !e.TokenRequest && !slices.ContainsFunc(v.calls, func(known *step) bool { return slices.ContainsFunc(known.exchanges, isSame) })
	})
}
