package reply

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/mockupstream"
)

// These match the query or the fragment of a URL, and its password, in plain text or in JSON.
var (
	queryInText    = regexp.MustCompile(`://[^\s"'<>?#]+[?#]((?:[^\s"'<>\\]|\\u0026)+)`)
	passwordInText = regexp.MustCompile(`://[^\s"'<>/:@]*:([^\s"'<>/@]+)@`)
)

// scrubber replaces the credentials of a recording with dummies. They are real ones, so not even the server gets them.
// A value gets the same dummy everywhere, so that a request which repeats it still matches.
type scrubber struct{ secrets *secret.Set }

func newScrubber() scrubber { return scrubber{secret.Find(config.Server{})} }

func (s scrubber) learn(entry harEntry, r *mockupstream.Request, reply mockupstream.Reply) {
	s.secrets.Learn(convention.Request{Header: r.Header, Query: r.Query, Body: r.Body}, 0)
	s.secrets.Learn(convention.Request{Header: reply.Header, Body: reply.Body}, 0)

	var cookies []string
	for _, line := range headerOf(entry.Response.Headers).Values("Set-Cookie") {
		cookie, _, _ := strings.Cut(line, ";")
		cookies = append(cookies, cookie)
	}
	for _, pair := range append(entry.Request.Cookies, entry.Response.Cookies...) {
		cookies = append(cookies, pair.Name+"="+strings.Join(pair.values(), ""))
	}
	s.secrets.Learn(convention.Request{Header: http.Header{"Cookie": {strings.Join(cookies, ";")}}}, 0)

	links := reply.Header.Get("Location") + " " + reply.Header.Get("Link") + " " + string(reply.Body)
	links = strings.ReplaceAll(links, `\/`, "/")
	for _, match := range queryInText.FindAllStringSubmatch(links, -1) {
		query, _ := url.ParseQuery(strings.NewReplacer(`\u0026`, "&", "#", "&").Replace(match[1])) // keeps the pairs that parse
		s.secrets.Learn(convention.Request{Query: query}, 0)
	}
	named := url.Values{}
	for _, match := range passwordInText.FindAllStringSubmatch(links, -1) {
		named.Add("password", match[1])
	}
	// A list of settings names each value in a field beside it.
	body, _ := sample.Decode(reply.Body)
	sample.Walk(body, func(_ []string, held any) {
		object, _ := held.(map[string]any)
		value, _ := object["value"].(string)
		for _, field := range []string{"key", "name"} {
			if name, isText := object[field].(string); isText {
				named.Add(name, value)
			}
		}
	})
	s.secrets.Learn(convention.Request{Query: named}, 0)
}

func (s scrubber) text(text string) string { return withDummies(s.secrets.Mask(text)) }

func withDummies(masked string) string {
	return secret.MaskPattern.ReplaceAllStringFunc(masked, func(mask string) string {
		return secret.Dummy("recorded " + mask)
	})
}

// stringOrMask matches a JSON string, or a mask outside of one.
var stringOrMask = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|` + secret.MaskPattern.String())

// body keeps JSON valid where a number was taken for a credential.
func (s scrubber) body(body []byte) []byte {
	masked := s.secrets.Mask(string(body))
	if json.Valid(body) && !json.Valid([]byte(masked)) {
		masked = stringOrMask.ReplaceAllStringFunc(masked, func(found string) string {
			if strings.HasPrefix(found, `"`) {
				return found
			}
			return "1"
		})
	}
	return []byte(withDummies(masked))
}

// shown masks what may be a credential in a route. Some APIs take theirs in the path, where no name gives it away.
func shown(route history.Route) string {
	return secret.Find(config.Server{URL: "https://" + route.Host + route.Path}).Mask(route.String())
}

func (s scrubber) request(r *mockupstream.Request) *mockupstream.Request {
	clean := &mockupstream.Request{
		Method: r.Method, Host: r.Host, Path: s.text(r.Path), Query: url.Values{}, Body: s.body(r.Body),
		Header: http.Header{"X-Amz-Target": r.Header.Values("X-Amz-Target")},
	}
	for name, values := range r.Query {
		clean.Query.Set(name, s.text(values[0]))
	}
	clean.Route = RouteOf(clean)
	return clean
}

func (s scrubber) reply(reply mockupstream.Reply) mockupstream.Reply {
	clean := mockupstream.Reply{Status: reply.Status, Header: http.Header{}, Body: s.body(reply.Body)}
	for name, values := range reply.Header {
		for _, value := range values {
			if name == "Set-Cookie" {
				cookie, _, _ := strings.Cut(value, "=")
				value = cookie + "=" + secret.Dummy("recorded cookie "+cookie) + "; Path=/"
			}
			clean.Header.Add(name, s.text(value))
		}
	}
	return clean
}
