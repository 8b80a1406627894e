package upstream

import (
	"net/url"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// location completes the Location of a redirect. With none, the request is sent to its own path again, and with only a
// host, to that path there. So its route and its healthy reply stay the same.
func (u *Upstream) location(given string, r *mockupstream.Request) string {
	to, err := url.Parse(given)
	if err != nil || to.Path != "" {
		return given
	}
	query := url.Values{history.RedirectField: {"1"}}
	for name, values := range r.Query {
		// If the API itself sent a key on to another host, that would be no leak of the server's.
		if pair := (url.Values{name: values}).Encode(); to.Host == "" || u.Secrets == nil || u.Secrets.Mask(pair) == pair {
			query[name] = values
		}
	}
	to.Path, to.RawQuery = r.Path, query.Encode()
	if base, err := url.Parse(u.BaseURL); err == nil && base.Host != "" && to.Host != "" {
		to.Scheme, to.Host = base.Scheme, "localhost:"+base.Port() // the only other name that leads to the mock
	}
	return to.String()
}
