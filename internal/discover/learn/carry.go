package learn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// This file finds out whether a tool writes back what it has read. A made-up reply seldom holds the field that such
// a tool extends, and then the write looks the same whether or not the read worked.

// readsToTrace is how many of the reads before a write are tried.
const readsToTrace = 2

// tracer is a value to put into a reply, with a mark by which a later request gives it away.
type tracer struct {
	path  []string
	value any
	mark  string
}

// traceReads gives the reads before the call's last write the fields of that write, and keeps those that come back.
func (s *search) traceReads(at *step) *step {
	awaited := at.awaited()
	i := slices.IndexFunc(awaited, func(e history.Exchange) bool { return !e.Reads() && e.JSON })
	if i < 0 {
		return at
	}
	write := awaited[i]
	reads := slices.DeleteFunc(awaited, func(e history.Exchange) bool {
		mayRead := e.Reads() || e.Route.Operation != "" && !e.Route.IsMutation()
		return !mayRead || e.Start >= write.Start || at.replies.Fixed(e)
	})
	for _, read := range reads[:min(len(reads), readsToTrace)] {
		at = s.traceRead(at, at.suspect(read), write)
	}
	return at
}

func (s *search) traceRead(at *step, read suspect, write history.Exchange) *step {
	with := func(tracers []tracer) *step {
		body := read.body()
		for _, t := range tracers {
			body = sample.Set(body, t.path, sample.Clone(t.value))
		}
		return s.ifGood(at, at.answering(read, body).replies)
	}
	written, _ := sample.Decode([]byte(write.Body))
	all := tracersFor(read.body(), written, sample.Token(at.replies.Learned().Seed))
	if len(all) == 0 {
		return at
	}
	traced := with(all)
	carried := slices.DeleteFunc(slices.Clone(all), func(t tracer) bool {
		return !slices.ContainsFunc(traced.history.On(write.Route), func(e history.Exchange) bool { return strings.Contains(e.Body, t.mark) })
	})
	switch len(carried) {
	case 0:
		return at
	case len(all):
		return traced
	}
	if fewer := with(carried); fewer != at {
		return fewer
	}
	return traced
}

// tracersFor adds a member to each list of a reply, and gives each of its objects the lists and texts of a write.
func tracersFor(body, written any, token string) (tracers []tracer) {
	add := func(path []string, before []any, model any) {
		mark := fmt.Sprint("stored", 20001+len(tracers))
		var value any = mark
		if list, isList := model.([]any); isList {
			value = append(slices.Clone(before), markedMember(slices.Concat(before, list), token, mark))
		}
		tracers = append(tracers, tracer{path, value, mark})
	}
	var names []string
	models, firstList := map[string]any{}, any([]any{})
	outsideLists(written, func(path []string, value any) {
		name, kind := sample.NameAt(path), sample.KindOf(value)
		if kind == "array" {
			firstList = value
		}
		if name != "" && models[name] == nil && (kind == "array" || kind == "string" && !sample.IsIdentifier(name)) {
			names, models[name] = append(names, name), value
		}
	})
	outsideLists(body, func(path []string, value any) {
		switch held := value.(type) {
		case []any:
			if model, named := models[sample.NameAt(path)].([]any); named {
				add(path, held, model)
			} else if !sample.MeansFailed(sample.NameAt(path)) {
				add(path, held, firstList)
			}
		case map[string]any:
			for _, name := range names {
				if text, _ := held[name].(string); held[name] == nil || text == token {
					add(append(path, name), nil, models[name])
				}
			}
		}
	})
	return tracers
}

// markedMember copies the first member of a list, with the mark in place of each made-up text.
func markedMember(list []any, token, mark string) any {
	if len(list) == 0 {
		return map[string]any{"id": mark, "name": mark}
	}
	if sample.KindOf(list[0]) == "string" {
		return mark
	}
	member, _ := sample.Decode([]byte(strings.ReplaceAll(string(sample.Encode(list[0])), token, mark)))
	if object, isObject := member.(map[string]any); isObject && object["id"] == nil {
		object["id"] = mark
	}
	return member
}

// outsideLists visits the values that no list holds.
func outsideLists(root any, visit func(path []string, value any)) {
	var list []string
	inList := false
	sample.Walk(root, func(path []string, value any) {
		if inList && len(path) > len(list) && slices.Equal(path[:len(list)], list) {
			return
		}
		list, inList = path, sample.KindOf(value) == "array"
		visit(path, value)
	})
}
