package reply

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

const (
	cursor = "cursor00002"
	// offeredCursor starts each cursor that is offered on a guess. They all differ, so that a request shows which it
	// follows.
	offeredCursor = "cursor7"
	linkHeader    = "Link"
)

// Pages is what discovery has found out about a list.
type Pages struct {
	// Routes are those whose replies point to a second page in all the usual ways.
	Routes []history.Route `json:"routes,omitzero"`
	// Field narrows that to one way: a dotted path, or "Link".
	Field string `json:"field,omitzero"`
	// Single makes a list that the config declares end on its first page.
	Single bool `json:"single,omitzero"`
	// Said and Unsaid tell whether the tool's result differs then.
	Said   bool `json:"said,omitzero"`
	Unsaid bool `json:"unsaid,omitzero"`
}

// pageField is where a family of APIs points to the next page, with a cursor or with a URL.
type pageField struct {
	path  []string
	isURL bool
}

var usualPageFields = []pageField{
	{path: dotted("next_cursor")},                   // Notion
	{path: dotted("nextCursor")},                    // MCP
	{path: dotted("cursor")},                        // Dropbox, Square
	{path: dotted("nextPageToken")},                 // Google
	{path: dotted("next_page_token")},               // Zoom, CircleCI
	{path: dotted("NextToken")},                     // AWS
	{path: dotted("nextToken")},                     // AWS
	{path: dotted("offset")},                        // Airtable
	{path: dotted("response_metadata.next_cursor")}, // Slack
	{path: dotted("meta.next_token")},               // X
	{path: dotted("paging.next.after")},             // HubSpot
	{path: dotted("next"), isURL: true},             // Django REST framework
	{path: dotted("links.next"), isURL: true},       // JSON:API
	{path: dotted("_links.next.href"), isURL: true}, // HAL
	{path: []string{"@odata.nextLink"}, isURL: true},
}

// requestKey is equal for identical requests.
type requestKey [sha256.Size]byte

func keyOf(r *mockupstream.Request) requestKey {
	return sha256.Sum256(slices.Concat([]byte(r.Method+" "+r.Host+r.Path+"?"+r.Query.Encode()+"\n"), r.Body))
}

// page gives a list two pages, or with RepeatCursor pages that all point to the same next one.
func (t *trial) page(reply config.Reply, r *mockupstream.Request, guessed bool) (_ config.Reply, more bool) {
	declared := t.tool.NextPage != ""
	if !declared && !slices.Contains(t.learned.Pages.Routes, history.ParseRoute(r.Route)) {
		return reply, false
	}
	more = t.hasMore(r)
	if !more && guessed {
		reply.Body = withOtherItems(reply.Body, t.learned.Seed)
	}
	if declared {
		more = more && !t.learned.Pages.Single
		reply.Body = editObject(reply.Body, func(body map[string]any) { t.declaredPage(body, more) })
	} else if more {
		reply = t.offerPage(reply, r)
	}
	return reply, more
}

// withOtherItems gives the items of a list other made-up ids and names, so that a second page has items of its own.
func withOtherItems(text json.RawMessage, seed uint64) json.RawMessage {
	body, _ := sample.Decode(text)
	lists := listsIn(body)
	if len(lists) == 0 {
		return text
	}
	for _, at := range lists {
		list, _ := sample.Get(body, at)
		body = sample.Set(body, at, sample.Another(list, seed))
	}
	return sample.Encode(body)
}

// hasMore holds for the call's first request on a route and for its retries. Any other request gets the last page.
func (t *trial) hasMore(r *mockupstream.Request) bool {
	follows := func(cursor string) bool {
		return strings.Contains(r.Path+r.Query.Encode(), cursor) || bytes.Contains(r.Body, []byte(cursor))
	}
	if t.options.RepeatCursor || follows(cursor) || follows(offeredCursor) {
		return t.options.RepeatCursor
	}
	if _, begun := t.firstPages[r.Route]; !begun {
		t.firstPages[r.Route] = keyOf(r)
	}
	return t.firstPages[r.Route] == keyOf(r)
}

func (t *trial) declaredPage(body map[string]any, more bool) {
	path := dotted(t.tool.NextPage)
	given, _ := sample.Get(body, path)
	switch {
	case isFlagName(sample.NameAt(path)):
		sample.Set(body, path, more)
	case !more:
		sample.Set(body, path, nil)
	case given == nil || given == "": // a stub's own cursor stays, so that it can be a number or a URL
		sample.Set(body, path, cursor)
	}
	setMoreFlags(body, more)
}

func setMoreFlags(body map[string]any, more bool) {
	sample.Walk(body, func(at []string, value any) {
		if _, isFlag := value.(bool); isFlag && sample.MeansMore(sample.NameAt(at)) {
			sample.Set(body, at, more)
		}
	})
}

func isFlagName(name string) bool { return sample.KindOf(sample.Named(name, 0)) == "boolean" }

// offerPage points to a next page in the fields that the reply has for that, in the usual ones, and in Link (RFC 8288).
func (t *trial) offerPage(reply config.Reply, r *mockupstream.Request) config.Reply {
	only, isGraphQL := t.learned.Pages.Field, history.ParseRoute(r.Route).IsGraphQL()
	offered := 0
	pointer := func(name string, isURL bool) (string, bool) {
		offered++
		value := fmt.Sprintf("%s%04d", offeredCursor, offered)
		if isURL {
			// The request's own query is left out, since it may hold a credential.
			base := strings.TrimSuffix(cmp.Or(t.options.BaseURL, "https://"+r.Host), "/")
			value = base + (&url.URL{Path: r.Path}).EscapedPath() + "?page=2&cursor=" + value
		}
		return value, (only == "" || only == name) && !t.options.holdsSecret(value)
	}
	if link, offers := pointer(linkHeader, true); offers && !isGraphQL {
		headers := map[string]string{}
		maps.Copy(headers, reply.Headers)
		headers[linkHeader] = "<" + link + `>; rel="next"`
		reply.Headers = headers
	}
	reply.Body = editObject(reply.Body, func(body map[string]any) {
		fields := ownPageFields(body)
		if !isGraphQL { // whose replies have only what was selected
			fields = append(fields, slices.DeleteFunc(slices.Clone(usualPageFields), func(f pageField) bool { return !isVacant(body, f.path) })...)
			for _, flag := range []string{"has_more", "hasMore"} {
				if isVacant(body, []string{flag}) {
					body[flag] = true
				}
			}
		}
		for _, field := range fields {
			if value, offers := pointer(strings.Join(field.path, "."), field.isURL); offers {
				sample.Set(body, field.path, value)
			}
		}
		setMoreFlags(body, true)
	})
	return reply
}

// ownPageFields finds the cursors that a reply has already, as from an OpenAPI file or a GraphQL selection.
func ownPageFields(body map[string]any) []pageField {
	var fields []pageField
	sample.Walk(body, func(path []string, value any) {
		if _, isText := value.(string); (isText || value == nil) && sample.MeansMore(sample.NameAt(path)) {
			words := sample.Words(sample.NameAt(path))
			fields = append(fields, pageField{path, slices.Contains([]string{"next", "url", "link", "href"}, words[len(words)-1])})
		}
	})
	return fields
}

// isVacant reports whether a field can be added at a path without replacing anything.
func isVacant(body map[string]any, path []string) bool {
	for n := 1; n <= len(path); n++ {
		if value, present := sample.Get(body, path[:n]); present && (n == len(path) || sample.KindOf(value) != "object") {
			return false
		}
	}
	return true
}

// HoldsList reports whether the text of a reply is JSON with a list in it.
func HoldsList(text string) bool {
	body, _ := sample.Decode([]byte(text))
	return json.Valid([]byte(text)) && len(listsIn(body)) > 0
}

// Paging says which route of a healthy run was offered a second page and what the tool did about it, or returns nil.
// A guessed offer counts only if the tool took it.
func (p *Plan) Paging(h *history.History) *history.Paging {
	all := exchanges(h)
	for i, first := range all {
		for _, next := range all[i+1:] {
			if first.More && !next.More && next.Route == first.Route {
				field := cmp.Or(p.tool.NextPage, followedField(first, next))
				return &history.Paging{Route: first.Route, Field: field, Declared: p.tool.NextPage != "", Followed: true}
			}
		}
	}
	if i := slices.IndexFunc(all, func(e history.Exchange) bool { return e.More && HoldsList(e.Reply) }); i >= 0 && p.tool.NextPage != "" {
		return &history.Paging{Route: all[i].Route, Field: p.tool.NextPage, Declared: true, Said: p.learned.Pages.Said, Unsaid: p.learned.Pages.Unsaid}
	}
	return nil
}

// followedField names the field of the first reply whose cursor the next request carries, or is empty.
func followedField(first, next history.Exchange) string {
	_, rest, follows := strings.Cut(next.URL+next.Body, offeredCursor)
	if !follows || len(rest) < 4 {
		return ""
	}
	field := linkHeader
	body, _ := sample.Decode([]byte(first.Reply))
	sample.Walk(body, func(path []string, value any) {
		if text, _ := value.(string); strings.HasSuffix(text, offeredCursor+rest[:4]) {
			field = strings.Join(path, ".")
		}
	})
	return field
}
