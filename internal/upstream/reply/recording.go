package reply

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// maxNamedEntries is how many unused entries a note names.
const maxNamedEntries = 10

// recording holds the exchanges of a HAR file, without their credentials. The nil recording is empty.
type recording struct {
	entries []*recorded
	hosts   map[string]bool
}

type recorded struct {
	// number counts the file's entries from 1.
	number int
	route  history.Route
	path   string
	fields map[string]string
	// reply is scrubbed on first use, since most of what a browser records is never asked for.
	reply  func() mockupstream.Reply
	status int
	// unfit says why the entry gives no reply.
	unfit error
	used  atomic.Bool
}

func loadRecording(path string) (*recording, error) {
	entries, err := readHAR(path)
	if err != nil {
		return nil, fmt.Errorf("upstream.har: %w", err)
	}
	all, clean, left := &recording{hosts: map[string]bool{}}, newScrubber(), maxHARBytes
	var requests []*mockupstream.Request
	for i, entry := range entries {
		request := entry.request()
		if request == nil {
			continue
		}
		reply, unfit := entry.reply(left)
		left = max(0, left-len(reply.Body))
		clean.learn(entry, request, reply)
		requests = append(requests, request)
		all.entries = append(all.entries, &recorded{
			number: i + 1, status: reply.Status, unfit: unfit,
			reply: sync.OnceValue(func() mockupstream.Reply { return clean.reply(reply) }),
		})
	}
	for i, entry := range all.entries {
		request := clean.request(requests[i])
		entry.route, entry.path, entry.fields = history.ParseRoute(request.Route), trimSlash(request.Path), fieldsOf(request)
		all.hosts[request.Host] = true
	}
	if !slices.ContainsFunc(all.entries, func(entry *recorded) bool { return entry.unfit == nil }) {
		return nil, fmt.Errorf("upstream.har: %s has no reply that can be used. %s", path, all.unused())
	}
	return all, nil
}

// fieldsOf returns the values in the query and the body of a request, by their dotted paths.
func fieldsOf(r *mockupstream.Request) map[string]string {
	fields := map[string]string{}
	form := url.Values{}
	if json.Valid(r.Body) {
		body, _ := sample.Decode(r.Body)
		sample.Walk(body, func(path []string, value any) {
			if kind := sample.KindOf(value); kind != "object" && kind != "array" {
				fields[strings.Join(path, ".")] = fmt.Sprint(value)
			}
		})
	} else {
		form, _ = url.ParseQuery(string(r.Body)) // keeps the pairs that parse
	}
	maps.Copy(form, r.Query)
	for name := range form {
		fields[name] = form.Get(name)
	}
	return fields
}

// isStandIn reports whether a host is the mock's own address, which stands for whichever host was recorded.
func isStandIn(host string) bool {
	return net.ParseIP(host) != nil || host == "localhost" || strings.HasSuffix(host, ".upstream.test")
}

// on returns the entries of a route. If it has none, it returns those that differ only in the host, or in names where
// the route has made-up values. Such entries are a guess, and sure is false.
func (all *recording) on(route history.Route, seed uint64) (entries []*recorded, sure bool) {
	if all == nil {
		return nil, false
	}
	var alike []*recorded
	mayBe := func(sent, recorded string) bool {
		return sent == recorded || strings.HasPrefix(sent, "{id}") || strings.Contains(sent, sample.Serial(seed))
	}
	segments := strings.Split(trimSlash(route.Path), "/")
	for _, entry := range all.entries {
		sameHost := entry.route.Host == route.Host || isStandIn(route.Host) && !all.hosts[route.Host]
		recordedSegments := strings.Split(trimSlash(entry.route.Path), "/")
		switch {
		case entry.unfit != nil || entry.route.Method != route.Method || entry.route.Operation != route.Operation:
		case sameHost && slices.Equal(segments, recordedSegments):
			entries = append(entries, entry)
		case (sameHost || !all.hosts[route.Host]) && slices.EqualFunc(segments, recordedSegments, mayBe):
			alike = append(alike, entry)
		}
	}
	if len(entries) > 0 {
		return entries, true
	}
	return alike, false
}

// closest returns the entries of the recorded request that is most like r, in their order.
func closest(entries []*recorded, r *mockupstream.Request) []*recorded {
	fields, segments := fieldsOf(r), strings.Split(trimSlash(r.Path), "/")
	likeness := func(entry *recorded) []int {
		var sameSegments, sameFields, otherNames, succeeded int
		for i, segment := range strings.Split(entry.path, "/") {
			if i < len(segments) && segments[i] == segment {
				sameSegments++
			}
		}
		for name, value := range entry.fields {
			if sent, has := fields[name]; !has {
				otherNames++
			} else if sent == value {
				sameFields++
			} else {
				otherNames--
			}
		}
		exact := entry.path == trimSlash(r.Path) && maps.Equal(entry.fields, fields)
		if exact || entry.status < http.StatusBadRequest {
			succeeded = 1 // a refusal answers only the very request that was refused
		}
		return []int{succeeded, sameSegments, sameFields, -otherNames}
	}
	best := slices.MaxFunc(entries, func(a, b *recorded) int { return slices.Compare(likeness(a), likeness(b)) })
	return slices.DeleteFunc(slices.Clone(entries), func(entry *recorded) bool {
		return entry.path != best.path || !maps.Equal(entry.fields, best.fields)
	})
}

// replay answers from the recording. A request that was recorded several times gets those replies in turn, and then
// the last one. A poll gets the last one at once, since the scenario says how the job goes.
func (t *trial) replay(r *mockupstream.Request, at target) (mockupstream.Reply, bool) {
	route := history.ParseRoute(r.Route)
	entries, sure := t.recording.on(route, t.learned.Seed)
	if _, learned := t.learned.Shapes[route]; len(entries) == 0 || learned && !sure {
		return mockupstream.Reply{}, false
	}
	entries = closest(entries, r)
	t.replayed[entries[0]]++
	entry := entries[min(t.replayed[entries[0]], len(entries))-1]
	if t.isPoll(r, at) {
		entry = entries[len(entries)-1]
	}
	entry.used.Store(true)
	reply := entry.reply()
	reply.Header = reply.Header.Clone()
	t.pointAtMock(&reply)

	// Another query on the same path may ask for a page that was not recorded. Without an end, the list would never stop.
	list := fmt.Sprint(entries[0].number, r.Path)
	if _, begun := t.firstPages[list]; !begun {
		t.firstPages[list] = keyOf(r)
	}
	if t.firstPages[list] != keyOf(r) && (route.Reads() || pointsToMore(reply)) && !t.options.RepeatCursor {
		reply = asEmptyPage(reply)
	}
	if t.isPoll(r, at) {
		reply.Body = t.pollBody(reply.Body)
	}
	if _, isResult := sample.Get(decoded(reply.Body), []string{"result"}); isResult {
		reply.Body = inRPCEnvelope(reply.Body, r)
	}
	reply.Chunked, reply.Note = IsStream(reply), Note{Declared: sure, More: pointsToMore(reply)}
	return reply, true
}

func decoded(body []byte) any {
	if !json.Valid(body) {
		return nil
	}
	value, _ := sample.Decode(body)
	return value
}

var origin = regexp.MustCompile(`https?:(?://|\\/\\/)[\w.:-]+`)

// pointAtMock rewrites the URLs in a reply where only one address leads to the mock. They would lead to the real API.
func (t *trial) pointAtMock(reply *mockupstream.Reply) {
	base := strings.TrimSuffix(t.options.BaseURL, "/")
	if base == "" {
		return
	}
	reply.Body = origin.ReplaceAllLiteral(reply.Body, []byte(base))
	for _, values := range reply.Header {
		for i, value := range values {
			values[i] = origin.ReplaceAllLiteralString(value, base)
		}
	}
}

func pointsToMore(reply mockupstream.Reply) bool {
	more := strings.Contains(reply.Header.Get(linkHeader), `rel="next"`)
	sample.Walk(decoded(reply.Body), func(path []string, value any) {
		text, _ := value.(string)
		more = more || (text != "" || value == true) && !slices.Contains(path, "0") && sample.MeansMore(sample.NameAt(path))
	})
	return more
}

func asEmptyPage(reply mockupstream.Reply) mockupstream.Reply {
	body := decoded(reply.Body)
	lists := listsIn(body)
	if len(lists) == 0 {
		return reply
	}
	for _, at := range lists {
		body = sample.Set(body, at, []any{})
	}
	if object, isObject := body.(map[string]any); isObject {
		for _, field := range ownPageFields(object) {
			sample.Set(object, field.path, nil)
		}
		setMoreFlags(object, false)
	}
	reply.Header.Del(linkHeader)
	reply.Body = sample.Encode(body)
	return reply
}

// Recorded reports whether the recording has replies on a route.
func (p *Plan) Recorded(route history.Route) bool {
	_, sure := p.recording.on(route, p.learned.Seed)
	return sure
}

// UnusedEntries names the entries of the recording that have answered no request, in a sentence. It is "" if all have.
func (p *Plan) UnusedEntries() string {
	if p.recording == nil {
		return ""
	}
	return p.recording.unused()
}

func (all *recording) unused() string {
	unused := slices.DeleteFunc(slices.Clone(all.entries), func(entry *recorded) bool { return entry.used.Load() })
	if len(unused) == 0 {
		return ""
	}
	var names []string
	for _, entry := range unused[:min(len(unused), maxNamedEntries)] {
		name := fmt.Sprintf("%d (%.200s", entry.number, shown(entry.route))
		if entry.unfit != nil {
			name += "; " + entry.unfit.Error()
		}
		names = append(names, name+")")
	}
	if more := len(unused) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("These entries of the recording were never used: %s.", strings.Join(names, ", "))
}
