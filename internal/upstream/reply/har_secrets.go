package reply

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/mockupstream"
)

// queryInText matches the query of a URL, in plain text or in JSON.
var queryInText = regexp.MustCompile(`://[^\s"'<>?]+\?((?:[^\s"'<>\\]|\\u0026)+)`)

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
	for _, match := range queryInText.FindAllStringSubmatch(links, -1) {
		query, _ := url.ParseQuery(strings.ReplaceAll(match[1], `\u0026`, "&")) // keeps the pairs that parse
		s.secrets.Learn(convention.Request{Query: query}, 0)
	}
}

func (s scrubber) text(text string) string {
	return secret.MaskPattern.ReplaceAllStringFunc(s.secrets.Mask(text), func(mask string) string {
		return secret.Dummy("recorded " + mask)
	})
}

func (s scrubber) request(r *mockupstream.Request) *mockupstream.Request {
	clean := &mockupstream.Request{
		Method: r.Method, Host: r.Host, Path: s.text(r.Path), Query: url.Values{}, Body: []byte(s.text(string(r.Body))),
		Header: http.Header{"X-Amz-Target": r.Header.Values("X-Amz-Target")},
	}
	for name, values := range r.Query {
		clean.Query.Set(name, s.text(values[0]))
	}
	clean.Route = RouteOf(clean)
	return clean
}

func (s scrubber) reply(reply mockupstream.Reply) mockupstream.Reply {
	clean := mockupstream.Reply{Status: reply.Status, Header: http.Header{}, Body: []byte(s.text(string(reply.Body)))}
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
