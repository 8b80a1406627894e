package upstream

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

// armed returns an upstream whose next request meets a fault.
func armed(t *testing.T, cfg config.Upstream, fault history.Fault) *Upstream {
	mock, err := mockupstream.Start(mockupstream.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, mock.Close()) })
	plan, err := reply.New(&config.Config{Upstream: cfg})
	require.NoError(t, err)
	u := &Upstream{Config: cfg, Mock: mock}
	require.NoError(t, u.Begin(plan))
	u.Inject(1, history.Injection{Faults: []history.Fault{fault}}, func(r *mockupstream.Request) bool { return !u.IssuesToken(r) })
	return u
}

// send returns the body that a client read, and the mock's record.
func send(t *testing.T, u *Upstream, path, body, token string) (string, mockupstream.Exchange) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, u.Mock.URL()+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := new(http.Transport).RoundTrip(request)
	require.NoError(t, err)
	read, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	exchanges := u.Mock.Exchanges()
	return string(read), exchanges[len(exchanges)-1]
}

func TestBreaksSpoilOnlyRepliesOfTheirKind(t *testing.T) {
	const chat, query = `{"model":"m","stream":true,"messages":[]}`, `{"query":"{ note { id } }"}`
	for _, row := range []struct {
		kind       history.Break
		path, body string
		// has is empty if the break must not fire.
		has, lacks string
	}{
		{history.EarlyEnd, "/chat/completions", chat, "café", `"stop"`},
		{history.EarlyEnd, "/messages", chat, "café", "message_stop"},
		{history.EarlyEnd, "/api/chat", chat, "café", `"done":true`},
		{history.ErrorEvent, "/chat/completions", chat, "}\n\ndata: {\"type\":\"error\"", "[DONE]"},
		{history.ErrorEvent, "/messages", chat, "\n\nevent: error\ndata: ", "message_stop"},
		{history.ErrorEvent, "/api/chat", chat, "}\n{\"error\":", `"done":true`},
		{history.NullData, "/graphql", query, `{"data":{"note":null},"errors":[{"message":"Something broke","path":["note"]}]}`, "id"},
		{history.Split, "/notes", "", wideText, "error"},
		{history.EarlyEnd, "/notes", "", "", "error"}, {history.ErrorEvent, "/graphql", query, "", "error"}, {history.NullData, "/notes", "", "", "error"},
	} {
		t.Run(string(row.kind)+row.path, func(t *testing.T) {
			u := armed(t, config.Upstream{}, history.Fault{Break: row.kind})
			body, exchange := send(t, u, row.path, row.body, "")
			assert.Contains(t, body, row.has)
			assert.NotContains(t, body, row.lacks)
			met, _ := u.FaultOf(exchange)
			assert.Equal(t, row.has != "", met.Break == row.kind)
			var described history.Exchange
			u.Describe(exchange, &described)
			assert.Equal(t, row.body == chat, described.Stream)
		})
	}
}

func TestThrottle(t *testing.T) {
	quota := &history.Throttle{
		Status: 403, Headers: map[string]string{"x-remaining": "0", "X-Reset": "${wait.epoch}"},
		Body: []byte(`{"message":"Wait ${wait.seconds} seconds","wait":"${wait.seconds}"}`),
	}
	const wait = 7 * time.Second
	asking := history.Fault{Status: 429, RetryAfter: history.Duration(wait), AfterCommit: true}
	for name, row := range map[string]struct {
		throttle         *history.Throttle
		fault            history.Fault
		status           int
		retryAfter, body string
		wait             time.Duration
		resets           bool
	}{
		"no throttle":             {nil, asking, 429, "7", "Too Many", wait, false},
		"a wait":                  {quota, asking, 403, "", `{"message":"Wait 7 seconds","wait":7}`, wait, true},
		"a plain 429":             {quota, history.Fault{Status: 429}, 403, "", `{"message":"Wait 1 seconds","wait":1}`, time.Second, true},
		"an API that names none":  {&history.Throttle{Status: 420}, asking, 420, "", "error", 0, false},
		"Retry-After as declared": {&history.Throttle{Headers: map[string]string{"retry-after": "${wait.seconds}s"}}, asking, 429, "7s", "Too Many", wait, false},
		"a literal Retry-After":   {quota, history.Fault{Status: 429, Headers: map[string]string{"retry-after": "7"}}, 429, "7", "Too Many", wait, false},
	} {
		t.Run(name, func(t *testing.T) {
			u := armed(t, config.Upstream{Throttle: row.throttle}, row.fault)
			body, e := send(t, u, "/notes", "", "")
			assert.Equal(t, []any{row.status, row.retryAfter, false}, []any{e.Reply.Status, e.Reply.Header.Get("Retry-After"), e.Committed})
			assert.Contains(t, body, row.body)
			assert.Equal(t, row.wait, max(0, e.NotBefore.Sub(e.Replied)))
			reset, _ := strconv.ParseInt(e.Reply.Header.Get("X-Reset"), 10, 64)
			assert.Equal(t, row.resets, !time.Unix(reset, 0).Before(e.Replied.Add(row.wait)))
			met, _ := u.FaultOf(e)
			assert.Equal(t, row.fault, met)
		})
	}
}

func TestARejectedTokenStaysRejected(t *testing.T) {
	u := armed(t, config.Upstream{}, history.Fault{Status: 401})
	send(t, u, "/token", "grant_type=client_credentials", "")
	send(t, u, "/token", "grant_type=client_credentials", "")
	digests := map[string]bool{}
	for _, want := range []struct {
		token  string
		status int
		state  history.TokenState
	}{{"access000001", 401, history.TokenValid}, {"access000001", 401, history.TokenRejected}, {"access000002", 200, history.TokenValid}, {"static", 200, ""}} {
		_, e := send(t, u, "/notes", "", want.token)
		var described history.Exchange
		u.Describe(e, &described)
		assert.Equal(t, []any{want.status, want.state, want.status == 200}, []any{e.Reply.Status, described.Token, e.Committed})
		digests[described.Credential] = true
	}
	assert.Len(t, digests, 3)
}
