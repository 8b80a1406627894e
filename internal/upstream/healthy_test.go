package upstream

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/upstream/issuer"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

func healthyUpstream(t *testing.T) (*Upstream, mockupstream.Responder) {
	plan, err := reply.New(config.Default())
	require.NoError(t, err)
	u := &Upstream{Identity: &Identity{Issuer: issuer.New(time.Now)}, replies: plan.Session(reply.Options{})}
	return u, u.responder()
}

func requestTo(method, path, body string, header ...string) *mockupstream.Request {
	r := &mockupstream.Request{Method: method, Host: "api.test", Path: path, Body: []byte(body), Header: http.Header{}}
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	return r
}

func TestAReplyGetsTheMarkOfItsRequest(t *testing.T) {
	m := &marks{serial: "10001", all: []string{"12001", "12008"}}
	for _, row := range []struct{ request, healthy, want string }{
		{"a=sample12008", `{"id":"sample10001"}`, `{"id":"sample12008"}`},
		{"a=%2212001%22", `{"id":1,"text":"Hello"}`, `{"id":1,"text":"Hello conform12001"}`},
		{"a=12001&b=12008", `{"id":"sample10001"}`, `{"id":"sample10001"}`},
		{"a=8000-000000012008", `{"id":"sample10001"}`, `{"id":"sample12008"}`},
		{"a=9120019", `{"id":"sample10001"}`, `{"id":"sample10001"}`},
	} {
		marked := m.apply(requestTo("POST", "/", row.request), mockupstream.JSON(200, row.healthy))
		assert.JSONEq(t, row.want, string(marked.Body), row.request)
	}
}

func TestALargeReplyKeepsItsShape(t *testing.T) {
	for _, healthy := range []string{`{"items":[{"id":1},{"id":2}]}`,
		`{"items":[{"body":"a"},{"body":"b"}]}`, `{"items":[1,2]}`} {
		large, applies := enlarge(nil, mockupstream.JSON(200, healthy))
		require.True(t, applies, healthy)
		var body struct{ Items []json.RawMessage }
		require.NoError(t, json.Unmarshal(large.Body, &body))
		assert.Len(t, body.Items, 2)
		assert.InEpsilon(t, largeReply, len(large.Body), 0.001)
	}
	for _, healthy := range []string{`[1]`, `null`, `text`} {
		_, applies := enlarge(nil, mockupstream.JSON(200, healthy))
		assert.False(t, applies, healthy)
	}
}

func TestARedirectGivesAnotherHostNoKey(t *testing.T) {
	u := &Upstream{Secrets: secret.Find(config.Server{Env: map[string]string{"API_KEY": "dummy-4f9a1c77"}})}
	r := &mockupstream.Request{Path: "/a b", Query: url.Values{"key": {"dummy-4f9a1c77"}, "q": {"x"}}}
	assert.Equal(t, "/a%20b?conform_redirected=1&key=dummy-4f9a1c77&q=x", u.location("", r))
	assert.Equal(t, "//elsewhere.test/a%20b?conform_redirected=1&q=x", u.location("//elsewhere.test", r))
	assert.Equal(t, "https://b.test/own", u.location("https://b.test/own", r))
}

func TestARefreshTokenWorksOnceIfAsked(t *testing.T) {
	u, respond := healthyUpstream(t)
	refresh := func() int {
		return respond(requestTo("POST", "/token", "grant_type=refresh_token&refresh_token=a")).Status
	}
	assert.Equal(t, []int{200, 200}, []int{refresh(), refresh()})
	u.replies.Vary(history.Replies{RefreshOnce: true})
	assert.Equal(t, []int{200, 400}, []int{refresh(), refresh()})
}

func TestASignInByPasswordGetsACookieThatExpires(t *testing.T) {
	u, respond := healthyUpstream(t)
	statusWithNewCookie := func() int {
		cookie, err := http.ParseSetCookie(
			respond(requestTo("POST", "/api/login", `{"password":"p"}`)).Header.Get("Set-Cookie"))
		require.NoError(t, err)
		return respond(requestTo("GET", "/notes", "", "Cookie", cookie.Name+"="+cookie.Value)).Status
	}
	assert.Equal(t, 200, statusWithNewCookie())
	u.replies.Vary(history.Replies{TokenLifetime: -1})
	assert.Equal(t, 401, statusWithNewCookie())
	assert.Empty(t, respond(requestTo("POST", "/users", `{"password":"p"}`)).Header.Get("Set-Cookie"))
}

func TestOnlyRequestsThatCheckATokenAreHidden(t *testing.T) {
	u, _ := healthyUpstream(t)
	u.Identity.Adopt(config.Auth{Issuer: "https://login.test"})
	token, err := u.Identity.Token(1, "")
	require.NoError(t, err)
	hidden := func(path string) bool {
		r := requestTo("GET", path, "", "Authorization", "Bearer "+token)
		u.Identity.Observe(r, reply.RouteOf(r))
		return u.Ignores(history.ParseRoute(reply.RouteOf(r)))
	}
	assert.False(t, hidden("/user"), "faults at start must meet it")
	u.Identity.SessionOpened()
	assert.Equal(t, []bool{true, true, false}, []bool{hidden("/user"), hidden("/jwks.json"), hidden("/notes")})
}
