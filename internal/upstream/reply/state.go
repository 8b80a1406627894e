package reply

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// write is a request that changed a resource.
type write struct {
	// tool and call say who made it. call counts the calls of that tool.
	tool string
	call int
	// resource is a host and path.
	resource         string
	creates, deletes bool
	fields           map[string]any
	// ifMatch is the precondition that it used up.
	ifMatch string
}

// replayKey is equal for a request and its repeats under one idempotency key.
type replayKey struct {
	key     string
	request requestKey
}

// withState answers as a REST API does that remembers the trial's writes. fresh makes the reply of one that does not.
func (t *trial) withState(r *mockupstream.Request, fresh func() mockupstream.Reply) mockupstream.Reply {
	route, replay := history.ParseRoute(r.Route), replayKey{r.Key, keyOf(r)}
	if first, repeated := t.replays[replay]; repeated {
		return first
	}
	// The path of a GraphQL or RPC request names no resource.
	isREST, resource := route.Operation == "", r.Host+trimSlash(r.Path)
	if status := t.conflict(r, resource); status != 0 && isREST {
		return t.refusal(status)
	}
	reply := fresh()
	switch {
	case reply.Status >= http.StatusMultipleChoices:
	case r.Method == http.MethodGet && isREST && !reply.Chunked:
		t.readBack(&reply, resource)
	case !route.Reads() && len(t.writes)+len(t.replays) < maxProbed:
		if r.Key != "" {
			t.replays[replay] = reply
		}
		if isREST {
			t.remember(r, resource, reply)
		}
	}
	return reply
}

// visible leaves out what the tool did in its earlier calls. Scenarios repeat a call with the same arguments, and expect it
// to go as the healthy run did.
func (t *trial) visible() []write {
	return slices.DeleteFunc(slices.Clone(t.writes), func(w write) bool { return w.tool == t.toolName && w.call != t.calls[t.toolName] })
}

// conflict returns the status with which earlier writes refuse a request, or 0.
func (t *trial) conflict(r *mockupstream.Request, resource string) int {
	var gone, exists, outdated bool
	for _, w := range t.visible() {
		switch {
		case w.tool == t.toolName && t.calls[t.toolName] > 1:
			// The calls may overlap, and then each would meet the other's write.
			gone = gone && (w.resource != resource || w.deletes)
		case w.resource == resource:
			gone, exists = w.deletes, !w.deletes
			outdated = outdated || w.ifMatch != "" && w.ifMatch != "*" && w.ifMatch == r.Header.Get("If-Match")
		}
	}
	switch {
	case gone && r.Method != http.MethodPut && r.Method != http.MethodPost:
		return http.StatusNotFound
	case outdated, exists && r.Method == http.MethodPut && r.Header.Get("If-None-Match") == "*":
		return http.StatusPreconditionFailed
	}
	return 0
}

// refusal is an error of the healthy API, in the vendor's form if the config gives that.
func (p *Plan) refusal(status int) mockupstream.Reply {
	if p.errorBody != nil {
		return mockupstream.JSON(status, string(p.errorBody))
	}
	return mockupstream.JSON(status, fmt.Sprintf(`{"code":"error","message":%[1]q,"error":{"message":%[1]q}}`, http.StatusText(status)))
}

func (t *trial) remember(r *mockupstream.Request, resource string, reply mockupstream.Reply) {
	w := write{tool: t.toolName, call: t.calls[t.toolName], resource: resource, fields: t.written(r), ifMatch: r.Header.Get("If-Match")}
	namesID := strings.HasPrefix(path.Base(history.ParseRoute(r.Route).Path), "{id}")
	switch {
	case r.Method == http.MethodDelete:
		// Otherwise it empties a collection, or its query or body picks what to delete.
		if w.deletes = namesID || !sample.Plural(path.Base(resource)) && len(r.Query) == 0 && len(r.Body) == 0; !w.deletes {
			return
		}
	case r.Method == http.MethodPost && !namesID:
		body, _ := sample.Decode(reply.Body)
		if w.fields["id"] == nil {
			w.fields["id"] = sample.Token(t.learned.Seed)
		}
		if made := recordsIn(body); len(made) > 0 && made[0]["id"] != nil {
			w.fields["id"] = made[0]["id"]
		}
		w.creates, w.resource = true, fmt.Sprint(resource, "/", w.fields["id"])
	}
	t.writes = append(t.writes, w)
}

// written returns the fields of a JSON or form body, less those that hold a credential.
func (t *trial) written(r *mockupstream.Request) map[string]any {
	body, _ := sample.Decode(r.Body)
	fields, isObject := body.(map[string]any)
	if !isObject {
		fields = map[string]any{}
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") && !isObject {
		form, _ := url.ParseQuery(string(r.Body)) // keeps the pairs that parse
		for name := range form {
			fields[name] = form.Get(name)
		}
	}
	for name, value := range fields {
		if t.options.holdsSecret(name + " " + string(sample.Encode(value))) {
			delete(fields, name)
		}
	}
	return fields
}

// readBack shows the writes to a resource, or to the members of a collection, in the reply to a GET of it.
func (t *trial) readBack(reply *mockupstream.Reply, resource string) {
	if !json.Valid(reply.Body) {
		return
	}
	body, _ := sample.Decode(reply.Body)
	version := 1
	for _, w := range t.visible() {
		switch resource {
		case w.resource:
			for _, record := range recordsIn(body) {
				merge(record, w.fields)
			}
		case path.Dir(w.resource):
			body = w.inLists(body, NoteOf(*reply).Declared)
		default:
			continue
		}
		version++
	}
	if version > 1 {
		reply.Body = sample.Encode(body)
	}
	if reply.Header.Get("ETag") == "" {
		reply.Header.Set("ETag", fmt.Sprintf(`"v%d"`, version))
	}
}

// inLists applies a write to the reply for its collection. A made-up reply that has no list gets the usual ones.
func (w write) inLists(body any, declared bool) any {
	lists := listsIn(body)
	if object, isObject := body.(map[string]any); isObject && len(lists) == 0 && w.creates && !declared {
		for _, name := range []string{"items", "data", "results", path.Base(path.Dir(w.resource))} {
			if isVacant(object, []string{name}) {
				object[name], lists = []any{}, append(lists, []string{name})
			}
		}
	}
	isTarget := func(member any) bool {
		id, _ := sample.Get(member, []string{"id"})
		return id != nil && fmt.Sprint(id) == path.Base(w.resource)
	}
	for _, at := range lists {
		value, _ := sample.Get(body, at)
		list, _ := value.([]any)
		switch i := slices.IndexFunc(list, isTarget); {
		case w.deletes:
			list = slices.DeleteFunc(list, isTarget)
		case w.creates && len(list) == 0:
			list = append(list, sample.Clone(w.fields))
		case w.creates:
			// A copy of another member has the fields that the server needs.
			member := sample.Clone(list[0])
			sample.Delete(member, []string{"id"})
			list = append(list, merge(member, w.fields))
		case i >= 0:
			merge(list[i], w.fields)
		}
		body = sample.Set(body, at, list)
	}
	return body
}

// listsIn returns the paths of the outermost lists that are empty or hold objects, lists of errors aside.
func listsIn(body any) [][]string {
	var lists [][]string
	sample.Walk(body, func(at []string, value any) {
		list, isList := value.([]any)
		within := func(outer []string) bool { return len(outer) < len(at) && slices.Equal(outer, at[:len(outer)]) }
		if isList && (len(list) == 0 || sample.KindOf(list[0]) == "object") &&
			!sample.MeansFailed(sample.NameAt(at)) && !slices.ContainsFunc(lists, within) {
			lists = append(lists, at)
		}
	})
	return lists
}

// recordsIn returns the objects that stand for the resource: the body, or what it wraps under a name such as "data".
func recordsIn(body any) []map[string]any {
	object, isObject := body.(map[string]any)
	if !isObject {
		return nil
	}
	var records []map[string]any
	sample.Walk(object, func(at []string, value any) {
		inner, _ := value.(map[string]any)
		// Beside the body's own id, only an envelope is the same resource. A field such as "owner" is another.
		if len(at) <= 1 && inner["id"] != nil && (len(at) == 0 || object["id"] == nil || at[0] == "data" || at[0] == "result") {
			records = append(records, inner)
		}
	})
	if len(records) == 0 {
		return []map[string]any{object}
	}
	return records
}

// merge lays fields over an object and returns it. A field keeps its type, which the server may rely on.
func merge(into any, fields map[string]any) any {
	object, isObject := into.(map[string]any)
	if !isObject {
		return into
	}
	for name, value := range fields {
		if inner, nested := value.(map[string]any); nested && object[name] != nil {
			merge(object[name], inner)
		} else if object[name] == nil || sample.KindOf(object[name]) == sample.KindOf(value) {
			object[name] = sample.Clone(value)
		}
	}
	return object
}
