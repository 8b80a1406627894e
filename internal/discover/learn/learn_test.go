package learn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

// call is one call of a tool that is written as a Go function.
type call struct {
	arguments map[string]any
	respond   mockupstream.Responder
	history   history.History
	header    http.Header
	status    int
	reply     mockupstream.Reply
}

// toolFunc returns the text of its error, or "" for success.
type toolFunc func(*call) string

// unflagged matches the results that lack isError.
var unflagged = regexp.MustCompile(`^(Error|Fine):`)

const neverEnds = "no result"

func (c *call) fetch(line string) any {
	method, address, _ := strings.Cut(line, " ")
	address, sent, _ := strings.Cut(address, " ")
	parsed, _ := url.Parse("https://" + strings.TrimPrefix(address, "https://"))
	r := &mockupstream.Request{Method: method, Host: parsed.Host, Path: parsed.Path, Query: parsed.Query(), Header: c.header}
	r.Route = reply.RouteOf(r)
	got := c.respond(r)
	c.status, c.reply = got.Status, got
	c.history.Exchanges = append(c.history.Exchanges, history.Exchange{
		Route: history.ParseRoute(r.Route), Method: method, URL: parsed.Host + parsed.RequestURI(), Status: got.Status, Reply: string(got.Body), Body: sent,
		More: reply.NoteOf(got).More, Stream: reply.IsStream(got), Start: time.Duration(len(c.history.Exchanges)),
	})
	body, _ := sample.Decode(got.Body)
	return body
}

func valueAt(root any, path string) any {
	value, _ := sample.Get(root, splitPath(path))
	return value
}

func kindAt(root any, path string) string { return sample.KindOf(valueAt(root, path)) }

func (tool toolFunc) attempt(_ context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error) {
	c := &call{arguments: decodeObject(arguments), respond: replies.Responder(reply.Options{})}
	subject := history.Call{Role: history.Subject, Arguments: arguments}
	if text := tool(c); text != neverEnds {
		subject.Result = &history.Result{IsError: text != "" && !blank(text) && !unflagged.MatchString(text), Text: text}
		subject.Result.At = time.Duration(len(c.history.Exchanges))
	}
	c.history.Calls = []history.Call{subject}
	return &c.history, nil
}

func emptyPlan(t *testing.T) *reply.Plan {
	t.Helper()
	plan, err := reply.New(config.Default())
	require.NoError(t, err)
	return plan
}

func learned(t *testing.T, in Input, tool toolFunc) Outcome {
	t.Helper()
	in.Replies = emptyPlan(t)
	out, err := Call(t.Context(), in, tool.attempt)
	require.NoError(t, err)
	assert.LessOrEqual(t, out.Attempts, maxCalls)
	again, _ := tool.attempt(t.Context(), out.Arguments, out.Replies)
	if out.Best.Result() != nil {
		assert.Equal(t, out.Best, again, "the outcome repeats its best call")
	}
	return out
}

// need is a value that a tool must have, and what it says otherwise.
type need struct{ path, kind, says string }

func unmet(value any, needs []need) string {
	for _, n := range needs {
		if kindAt(value, n.path) != n.kind {
			return n.says
		}
	}
	return ""
}

var validatorErrors = map[string][]need{
	"zod 3": {
		{"owner", "object", `Invalid: [{"code":"invalid_type","expected":"object","received":"undefined","path":["owner"],"message":"Required"}]`},
		{"owner.age", "number", `[{"code":"invalid_union","unionErrors":[{"issues":[{"code":"invalid_type","expected":"null","path":["owner","age"]}]},
			{"issues":[{"code":"invalid_type","expected":"number","path":["owner","age"]}]}],"path":["owner","age"]}]`},
	},
	"zod 4, quoted": {{"a.b", "boolean", `{"message":"[{\"code\":\"invalid_union\",\"errors\":[[{\"expected\":\"boolean\",\"code\":\"invalid_type\",\"path\":[\"b\"]}]],\"path\":[\"a\"]}]"}`}},
	"zod, pretty":   {{"rows.0.n", "number", "✖ Invalid input: expected number, received undefined\n  → at rows[0].n"}},
	"zod, flat":     {{"safe", "boolean", `{"formErrors":[],"fieldErrors":{"safe":["Invalid input: expected boolean, received string"]}}`}},
	"zod, one line": {{"size", "number", "Bad input: size: Required"}, {"flag", "boolean", "flag: Expected boolean, received string"}},
	"ajv":           {{"a", "string", "data must have required property 'a'"}, {"b", "array", `[{"instancePath":"/b","keyword":"type","params":{"type":"array"}}]`}},
	"pydantic": {
		{"user.age", "number", "1 validation error for M\nuser.age\n  Input should be a valid integer [type=int_parsing, input_value='x']"},
		{"mode", "string", "1 validation error for M\nmode\n  Input should be 'a' or 'b' [type=literal_error, input_value=1]"},
	},
	"Fern": {
		{"rows.0.size", "number", `response -> rows -> [0]: Missing required key "size"`},
		{"kind", "boolean", "response -> kind: [Variant 0] Expected boolean. Received object.; [Variant 1] Expected list. Received object."},
	},
	"Go": {{"id", "number", "json: cannot unmarshal string into Go struct field Job.id of type int64"}},
}

func TestLearnsFromValidators(t *testing.T) {
	for name, needs := range validatorErrors {
		t.Run(name+" on replies", func(t *testing.T) {
			out := learned(t, Input{}, func(c *call) string { return unmet(c.fetch("GET x.test/thing"), needs) })
			assert.Empty(t, out.Reason)
			assert.LessOrEqual(t, out.Attempts, 2+len(needs), "one attempt may offer a second page")
		})
		t.Run(name+" on arguments", func(t *testing.T) {
			out := learned(t, Input{}, func(c *call) string {
				if says := unmet(c.arguments, needs); says != "" {
					return says
				}
				c.fetch("GET x.test/thing")
				return ""
			})
			assert.True(t, out.Succeeded)
			assert.Equal(t, emptySchema, out.Reason)
		})
	}
}

func reading(property string) string {
	return "Cannot read properties of undefined (reading '" + property + "')"
}

func TestLearnsFromCrashes(t *testing.T) {
	for name, needs := range map[string][]need{
		"a list named by the route": {{"dnsRecords", "array", reading("map")}},
		"a chain": {
			{"data", "object", reading("viewer")}, {"data.viewer", "object", reading("items")},
			{"data.viewer.items", "array", reading("length")},
		},
		"two types":       {{"results", "array", reading("map")}, {"total", "number", reading("toFixed")}},
		"a list at root":  {{"", "array", "records.map is not a function"}},
		"a renamed field": {{"layout_type", "object", "missing required property 'layoutType'"}},
		"a default":       {{"rack", "array", "(body.rack || []).filter is not a function"}},
		"not iterable":    {{"zones", "array", "response.zones is not iterable"}},
		"a key":           {{"quota", "object", "Error executing tool get: 'quota'"}, {"quota.used", "object", "KeyError: 'used'"}},
		"prose":           {{"upload_id", "string", "Error: No upload_id returned"}},
		"an envelope":     {{"success", "boolean", "the API said no"}},
	} {
		t.Run(name, func(t *testing.T) {
			out := learned(t, Input{}, func(c *call) string { return unmet(c.fetch("GET x.test/dns-records"), needs) })
			assert.Empty(t, out.Reason)
			assert.NotContains(t, out.Best.Exchanges[0].Reply, `"ok"`, "only where the server needs it")
		})
	}
}

func TestLearnsStatus(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		if c.fetch("POST x.test/things"); c.status != 201 {
			return fmt.Sprint("unexpected status ", c.status)
		}
		return ""
	})
	assert.Empty(t, out.Reason)
	assert.Equal(t, 4, out.Attempts, "two look for a job")
}

func TestAQuotedReplyIsNoProgress(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		if body := c.fetch("DELETE x.test/things/1"); c.status != 204 {
			return fmt.Sprintf("unexpected status %d: %.100s", c.status, sample.Encode(body))
		}
		return ""
	})
	assert.True(t, out.Succeeded)
	assert.Equal(t, 3, out.Attempts)
}

func TestLearnsCodesAndElements(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		switch body := c.fetch("GET x.test/users.list"); {
		case valueAt(body, "code") != json.Number("200"):
			return "request failed"
		case valueAt(body, "members.0.id") == nil:
			return "the API returned zero people"
		}
		return ""
	})
	assert.Empty(t, out.Reason)
}

func TestArguments(t *testing.T) {
	in := Input{
		Tool: Tool{Name: "send", InputSchema: []byte(`{"required":["ticket","text","file_path","mode"],"properties":{
			"ticket":{"type":"string","description":"A key, e.g. ENG-12"},"text":{"type":"string"},"file_path":{"type":"string"},
			"mode":{"type":"string"},"userId":{"type":"string"},"email":{"type":"string"}}}`)},
		Config: config.Tool{Arguments: []byte(`{"mode":"mine"}`)},
	}
	out := learned(t, in, func(c *call) string {
		switch {
		case (c.arguments["userId"] == nil) == (c.arguments["email"] == nil):
			return "Error: give either user_id or email"
		case c.arguments["ticket"] != "ENG-12":
			return "bad ticket"
		}
		c.fetch("POST x.test/send")
		return ""
	})
	assert.JSONEq(t, `{"ticket":"ENG-12","text":"sample10001","file_path":"${scratch}/sample.txt","mode":"mine","userId":"sample10001"}`, string(out.Arguments))
	assert.JSONEq(t, strings.Replace(string(out.Arguments), `"text":"sample10001"`, `"text":"sample11001"`, 1), string(out.OtherArguments))
	assert.Equal(t, []string{"ticket", "text", "file_path", "mode", "email", "userId"}, out.TextArguments)
	assert.Equal(t, "file_path", out.PathArgument)
}

func poller(done string) toolFunc {
	return func(c *call) string {
		c.fetch("POST x.test/jobs")
		for range wordsPerCall {
			if valueAt(c.fetch("GET x.test/jobs/1"), "status") == done {
				return ""
			}
		}
		return neverEnds
	}
}

func TestJobs(t *testing.T) {
	listing := Tool{InputSchema: []byte(`{"properties":{"status":{"enum":["JOB_RUNNING","JOB_DONE"]}}}`)}
	for done, all := range map[string][]Tool{"completed": nil, "finished": nil, "Ready": nil, "JOB_DONE": {listing}} {
		out := learned(t, Input{All: all}, poller(done))
		assert.Len(t, out.Best.Exchanges, 2, done)
		assert.Equal(t, &history.Job{Poll: history.ParseRoute("GET x.test/jobs/{id}")}, out.Replies.Job(out.Best), done)
	}

	out := learned(t, Input{Tool: Tool{Name: "wait"}}, poller("unheard of"))
	assert.Equal(t, maxEndless, out.Attempts)
	assert.Contains(t, out.Remedy.String(), "poll: GET x.test/jobs/{id}\n      done: {done: true, id: sample10001,")

	out = learned(t, Input{}, func(c *call) string {
		c.fetch("POST x.test/things")
		c.fetch("GET x.test/things/1")
		return ""
	})
	assert.Nil(t, out.Replies.Job(out.Best), "reading back what was made is no job")
}

func TestAFetchedURLIsSigned(t *testing.T) {
	tool := toolFunc(func(c *call) string {
		link, ok := valueAt(c.fetch("GET x.test/export"), "download_url").(string)
		if !ok {
			return "Failed to parse URL from undefined"
		}
		c.fetch("GET " + link)
		return ""
	})
	out, err := Call(t.Context(), Input{Replies: emptyPlan(t)}, tool.attempt)
	require.NoError(t, err)
	require.NotNil(t, out.Replies.Download(out.Best))
	assert.Equal(t, "GET x.test/export", out.Replies.Download(out.Best).Issuer.String())
}

func TestAToolWithNoUpstreamSucceeds(t *testing.T) {
	assert.True(t, learned(t, Input{}, func(*call) string { return "" }).Succeeded)
	assert.False(t, learned(t, Input{}, func(*call) string { return "Error: no flag says so" }).Succeeded)
}

func TestGivingUp(t *testing.T) {
	attempts := 0
	out, err := Call(t.Context(), Input{Tool: Tool{Name: "get"}, Replies: emptyPlan(t)}, toolFunc(func(c *call) string {
		c.fetch("GET x.test/thing")
		attempts++
		return fmt.Sprintf("KeyError: 'field%d'", attempts)
	}).attempt)
	require.NoError(t, err)
	assert.LessOrEqual(t, attempts, maxCalls)
	assert.Contains(t, out.Reason, "KeyError")
	assert.Contains(t, out.Remedy.String(), "route: GET x.test/thing")

	out = learned(t, Input{Config: config.Tool{Arguments: []byte(`{"key":"hunter2hunter2"}`)}}, func(*call) string { return "sign in first" })
	assert.Contains(t, out.Reason, "sign in first")
	assert.NotContains(t, out.Remedy.String(), "hunter2")

	stop := errors.New("stop")
	_, err = Call(t.Context(), Input{Replies: emptyPlan(t)}, func(context.Context, json.RawMessage, *reply.Plan) (*history.History, error) { return nil, stop })
	assert.ErrorIs(t, err, stop)
}

func TestStartup(t *testing.T) {
	start := func(needs ...need) func(context.Context, *reply.Plan) (*history.History, bool) {
		return func(_ context.Context, plan *reply.Plan) (*history.History, bool) {
			c := &call{respond: plan.Responder(reply.Options{})}
			c.history.Stderr = unmet(c.fetch("POST x.test/auth.test"), needs)
			return &c.history, c.history.Stderr == ""
		}
	}
	picky := start(need{"ok", "boolean", "authentication failed"}, need{"team_id", "string", "missing team_id"})
	plan, ok := Startup(t.Context(), emptyPlan(t), 0, picky)
	require.True(t, ok)
	_, ok = picky(t.Context(), plan)
	assert.True(t, ok)

	_, ok = Startup(t.Context(), emptyPlan(t), 0, start(
		need{"url", "string", "bad workspace"}, need{"members.0", "object", "zero users, and no cache"}, need{"code", "number", "bad code"}))
	assert.True(t, ok, "several causes fit in the starts that a search has")

	_, ok = Startup(t.Context(), emptyPlan(t), 0, start(need{"", "impossible", "no"}))
	assert.False(t, ok)
}

func FuzzErrors(f *testing.F) {
	for _, needs := range validatorErrors {
		for _, n := range needs {
			f.Add(n.says)
		}
	}
	f.Add(reading("0"))
	f.Add(`[{"code":"too_small","minimum":1e99,"type":"array","path":[99999999999]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, fetches := range []bool{true, false} {
			out, err := Call(t.Context(), Input{Replies: emptyPlan(t)}, toolFunc(func(c *call) string {
				if fetches {
					c.fetch("GET x.test/thing")
				}
				return text
			}).attempt)
			require.NoError(t, err)
			assert.True(t, json.Valid(out.Arguments))
		}
	})
}
