package reply

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/mockupstream"
)

// withHeader takes a header as "Name: value".
func withHeader(r *mockupstream.Request, header string) *mockupstream.Request {
	name, value, _ := strings.Cut(header, ": ")
	r.Header = http.Header{name: {value}}
	r.Key = r.Header.Get("Idempotency-Key")
	return r
}

func TestState(t *testing.T) {
	type step struct {
		// call names the tool whose call begins with this request.
		call, line, header, body string
		status                   int
		has, lacks               string
	}
	const note, notes, password = "x.test/notes/sample10001", "x.test/notes", "k9Qw3rtyU10pZx7v"
	for name, steps := range map[string][]step{
		"an update is read back, but not its credential": {
			{line: "PATCH " + note, body: `{"title":"Milk ${n}","name":7,"auth":"` + password + `"}`},
			{line: "GET " + note, has: `"name":"sample10001","status":"completed","title":"Milk ${n}"`, lacks: password},
			{line: "GET x.test/notes/999", lacks: "Milk"},
		},
		"a form is read back in its collection": {
			{line: "POST " + notes, header: "Content-Type: application/x-www-form-urlencoded", body: "title=Milk"},
			{line: "GET " + notes + "?title=Milk", has: `"notes":[{"id":"sample10001","title":"Milk"}]`},
		},
		"a stubbed list gains and loses members": {
			{line: "POST x.test/rooms", body: `{"name":"New"}`},
			{line: "DELETE x.test/rooms/100"},
			{line: "GET x.test/rooms", has: `{"rooms":[{"floor":2,"id":"sample10001","name":"New"}]}`},
		},
		"what was deleted is gone until it is made again": {
			{line: "DELETE " + note}, {line: "DELETE " + note, status: 404}, {call: "get", line: "GET " + note, status: 404},
			{call: "create", line: "POST " + notes}, {line: "GET " + note},
		},
		"emptying a collection leaves it there": {{line: "DELETE " + notes}, {line: "GET " + notes}},
		"a repeated call goes as the first did": {
			{call: "delete", line: "GET " + note}, {line: "DELETE " + note},
			{call: "delete", line: "GET " + note}, {line: "DELETE " + note}, {line: "DELETE " + note},
			{call: "get", line: "GET " + note, status: 404},
		},
		"a precondition holds once": {
			{line: "PUT " + note, header: `If-Match: "v1"`}, {line: "PUT " + note, header: `If-Match: "v1"`, status: 412},
			{line: "PUT " + note, header: `If-Match: "v2"`}, {line: "PUT " + note, header: "If-None-Match: *", status: 412},
		},
		"a key gets the first reply": {
			{line: "POST x.test/orders", header: "Idempotency-Key: a", has: `"id":1`}, {line: "POST x.test/orders", header: "Idempotency-Key: a", has: `"id":1`},
			{line: "POST x.test/orders", header: "Idempotency-Key: b", has: `"id":2`}, {line: "POST x.test/orders", has: `"id":3`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planFor(t, config.Tool{}, config.Upstream{Stubs: []config.Stub{
				stubOf("POST /orders", `{"id":${n}}`), stubOf("GET /rooms", `{"rooms":[{"id":100,"floor":2}]}`),
			}})
			secrets := secret.Find(config.Server{Env: map[string]string{"API_KEY": password}})
			for range 2 { // each trial starts anew
				session := plan.Session(Options{Secrets: secrets})
				for i, s := range steps {
					if s.call != "" {
						session.Use(plan.ForTool(s.call))
					}
					got := session.Respond(withHeader(request(s.line, s.body), s.header))
					assert.Equal(t, max(s.status, 200), got.Status, "step %d", i+1)
					assert.Contains(t, string(got.Body), s.has, "step %d", i+1)
					if s.lacks != "" {
						assert.NotContains(t, string(got.Body), s.lacks, "step %d", i+1)
					}
				}
			}
		})
	}
}

func TestTokensHaveALife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		session := planFor(t, config.Tool{}, config.Upstream{}).Session(Options{})
		bearing := func(token string) *mockupstream.Request {
			return withHeader(request("GET x.test/me", ""), "Authorization: Bearer "+token)
		}
		issue := func() (*mockupstream.Request, any) {
			body := string(session.Respond(request("POST x.test/token", "grant_type=client_credentials")).Body)
			return bearing(field(t, body, "access_token").(string)), field(t, body, "expires_in")
		}
		rejected, _ := issue()
		lasting, _ := issue()
		session.Vary(history.Replies{TokenLifetime: history.Duration(1500 * time.Millisecond)})
		short, lifetime := issue()
		assert.EqualValues(t, "2", lifetime)
		before, static := time.Now(), bearing("static")
		time.Sleep(time.Second)
		session.Reject(rejected)
		session.Reject(static)
		assert.Equal(t, 200, session.Respond(short).Status)

		time.Sleep(time.Second)
		session.Vary(history.Replies{})
		for r, want := range map[*mockupstream.Request]history.TokenState{
			rejected: history.TokenRejected, lasting: history.TokenValid, short: history.TokenExpired, static: "",
		} {
			_, state := session.Token(r, time.Now())
			assert.Equal(t, want, state)
			assert.Equal(t, want == history.TokenRejected || want == history.TokenExpired, session.Respond(r).Status == 401, want)
		}
		_, state := session.Token(rejected, before)
		assert.Equal(t, history.TokenValid, state)
	})
}

func TestRepliesComeInTheKindAskedFor(t *testing.T) {
	const events, chat = "Accept: text/event-stream", `{"model":"m","stream":true,"messages":[]}`
	respond := planFor(t, config.Tool{}, config.Upstream{}).Responder(Options{})
	for _, row := range []struct{ line, header, body, kind, ends string }{
		{"POST x.test/v1/chat/completions", "Accept: application/json", chat, eventsType, "data: [DONE]\n\n"},
		{"POST x.test/v1/messages", "", chat, eventsType, "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"},
		{"POST x.test/v1/responses", "", `{"stream":true}`, eventsType, `"sequence_number":10}` + "\n\n"},
		{"POST x.test/models/m:streamGenerateContent?alt=sse", "", "", eventsType, `"totalTokenCount":5}}` + "\n\n"},
		{"POST x.test/api/chat", "", `{"model":"m"}`, linesType, `"done_reason":"stop"}` + "\n"},
		{"GET x.test/events", events, "", eventsType, `"status":"completed","text":"and crêpes."}` + "\n\n"},
		{"GET x.test/events", "Accept: application/x-ndjson", "", linesType, `"status":"completed","text":"and crêpes."}` + "\n"},
		{"POST x.test/api/chat", "", `{"model":"m","stream":false}`, "application/json", "}"},
		{"POST x.test/mcp", "Accept: application/json, text/event-stream", "", "application/json", "}"},
		{"GET x.test/export.csv", "Accept: application/json, text/plain, */*", "", "text/csv", "1,sample\n"},
		{"GET x.test/export.csv.gz", "", "", "application/gzip", string(sample.Gzip(sample.File("a.csv")))},
		{"GET x.test/logs", "Accept: text/plain", "", "text/plain", "A sample file.\n"},
		{"GET x.test/contents/README.md", "Accept: application/vnd.github+json", "", "application/json", "}"},
	} {
		got := respond(withHeader(request(row.line, row.body), row.header))
		assert.Contains(t, got.Header.Get("Content-Type"), row.kind, row.line)
		assert.True(t, strings.HasSuffix(string(got.Body), row.ends), "%s: %s", row.line, got.Body)
		assert.Equal(t, row.kind == eventsType || row.kind == linesType, got.Chunked, row.line)
		for line := range strings.Lines(string(got.Body)) {
			if data := strings.TrimPrefix(line, "data: "); strings.HasPrefix(data, "{") {
				assert.JSONEq(t, data, data, row.line)
			}
		}
	}
}

func TestJobsEndAsCancelledOrExpired(t *testing.T) {
	poll := history.ParseRoute("GET x.test/jobs/{id}")
	guessed := planFor(t, config.Tool{}, config.Upstream{}).Learn(func(l *Learned) {
		l.Poll, l.Words = poll, WordsFor("Done", [][]string{{"Done", "Canceled"}})
	})
	declared := planFor(t, config.Tool{Job: &config.Job{Poll: "/jobs/*", Done: []byte(`{"phase":"OK"}`), Failed: []byte(`{"phase":"ERROR"}`)}}, config.Upstream{})
	for _, row := range []struct {
		plan        *Plan
		phase       history.JobPhase
		field, want string
	}{
		{guessed, history.JobCancelled, "status", "Canceled"}, {guessed, history.JobExpired, "status", "Expired"},
		{declared, history.JobCancelled, "phase", "CANCELLED"}, {declared, history.JobFailed, "phase", "ERROR"},
	} {
		respond := row.plan.Responder(Options{Replies: history.Replies{Job: []history.JobState{{Phase: row.phase}}}})
		assert.Equal(t, row.want, field(t, ask(respond, "GET x.test/jobs/1"), row.field))
	}
}

func TestACursorRepeats(t *testing.T) {
	offering := planFor(t, config.Tool{}, config.Upstream{}).Learn(func(l *Learned) {
		l.Pages.Routes = []history.Route{history.ParseRoute("GET x.test/rooms")}
	})
	for _, plan := range []*Plan{offering, planFor(t, config.Tool{NextPage: "next_cursor"}, config.Upstream{})} {
		session := plan.Session(Options{})
		next, _ := field(t, ask(session.Respond, "GET x.test/rooms"), "next_cursor").(string)
		require.NotEmpty(t, next)
		assert.Nil(t, field(t, ask(session.Respond, "GET x.test/rooms?cursor="+next), "next_cursor"))
		session.Vary(history.Replies{RepeatCursor: true})
		assert.Equal(t, next, field(t, ask(session.Respond, "GET x.test/rooms?cursor="+next), "next_cursor"))
	}
}
