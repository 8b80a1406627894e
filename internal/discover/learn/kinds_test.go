package learn

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

func taking(schema string) Input { return Input{Tool: Tool{Name: "act", InputSchema: []byte(schema)}} }

// printed is how JavaScript puts a value into a URL.
func printed(value any) string {
	if value == nil {
		return "undefined"
	}
	return fmt.Sprint(value)
}

func TestAnEnvelopeIsTriedOnTheOtherRoutesOfAHost(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		if kindAt(c.fetch("GET x.test/first"), "payload") != "object" {
			return "payload: Expected object, received undefined"
		}
		if kindAt(c.fetch("GET x.test/second"), "payload") != "object" {
			return "No."
		}
		return ""
	})
	assert.True(t, out.Succeeded)
}

func TestAMissingValueInAURLIsNoSuccess(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		c.fetch("GET x.test/deploys/" + printed(valueAt(c.fetch("POST x.test/builds"), "deploy_id")))
		return ""
	})
	require.True(t, out.Succeeded)
	assert.Equal(t, "x.test/deploys/sample10001", out.Best.Exchanges[1].URL)

	out = learned(t, taking(`{"properties":{"site":{"type":"string"}}}`), func(c *call) string {
		c.fetch("GET x.test/sites?name=" + printed(c.arguments["site"]))
		return ""
	})
	assert.JSONEq(t, `{"site":"sample10001"}`, string(out.Arguments))

	out = learned(t, taking(`{"properties":{"a":{}}}`), func(c *call) string {
		c.fetch("GET x.test/sites/" + printed(valueAt(c.fetch("GET x.test/me"), "q.z")))
		return ""
	})
	assert.False(t, out.Succeeded)
	assert.Contains(t, out.Reason, "GET x.test/sites/undefined")
	assert.Contains(t, out.Remedy.String(), "route: GET x.test/me")

	out = learned(t, taking(`{"required":["mode"],"properties":{"mode":{"enum":["None"]}}}`), func(c *call) string {
		c.fetch("GET x.test/sites?mode=" + printed(c.arguments["mode"]))
		return ""
	})
	assert.True(t, out.Succeeded, "the word is an argument")
}

func TestArgumentsOfOtherKinds(t *testing.T) {
	for name, row := range map[string]struct{ schema, want string }{
		"a directory": {
			`{"required":["p"],"properties":{"p":{"type":"string"}}}`, `{"p":"${scratch}/samples"}`,
		},
		"a file: URL": {
			`{"required":["p"],"properties":{"p":{"type":"string"}}}`, `{"p":"file://${scratch}/sample.txt"}`,
		},
		"no hint": {
			`{"properties":{"issueId":{"type":"string"},"postId":{"type":"string"}}}`, `{"postId":"sample10001"}`,
		},
	} {
		out := learned(t, taking(row.schema), func(c *call) string {
			if string(sample.Encode(c.arguments)) != row.want {
				return "Refused: " + name
			}
			c.fetch("GET x.test/things/1")
			return ""
		})
		assert.True(t, out.Succeeded, name)
	}
}

func TestTheRefusedArgumentOrRouteIsNamed(t *testing.T) {
	out := learned(t, taking(`{"required":["link"],"properties":{"link":{"type":"string"}}}`), func(c *call) string {
		c.fetch("GET x.test/me")
		return fmt.Sprint("Refusing ", c.arguments["link"])
	})
	assert.Contains(t, out.Remedy.String(), "its error is about link")
	assert.NotContains(t, out.Remedy.String(), "stubs")

	out = learned(t, Input{}, func(c *call) string {
		c.fetch("POST x.test/slots")
		c.fetch("POST up.test/bytes")
		return fmt.Sprint("Wanted status 299, got ", c.status)
	})
	assert.Contains(t, out.Remedy.String(), "route: POST up.test/bytes")
}

func TestAnUploadGetsTheStatusThatTheServerWants(t *testing.T) {
	for _, status := range []int{http.StatusCreated, http.StatusOK, http.StatusNoContent} {
		out := learned(t, Input{}, func(c *call) string {
			c.fetch("PUT files.example.test" + sample.FilePrefix + "0/sample.txt")
			if c.status != status {
				return "The upload was refused."
			}
			return ""
		})
		assert.True(t, out.Succeeded, status)
	}
}

func TestAJobThatIsDoneAtOnceIsFound(t *testing.T) {
	for name, goesOn := range map[string]func(status any) bool{
		"until it is done":    func(status any) bool { return status != "completed" },
		"while it is pending": func(status any) bool { return status == "pending" },
	} {
		out := learned(t, Input{}, func(c *call) string {
			for job := c.fetch("POST x.test/jobs"); goesOn(valueAt(job, "status")); {
				job = c.fetch("GET x.test/jobs/1")
			}
			return ""
		})
		assert.Equal(t, &history.Job{Poll: history.ParseRoute("GET x.test/jobs/{id}")}, out.Replies.Job(out.Best), name)
	}
}

func TestEachPageHasItemsOfItsOwn(t *testing.T) {
	for _, strict := range []bool{false, true} {
		var ids []any
		out := learned(t, Input{}, func(c *call) string {
			ids = nil
			for query := ""; ; {
				page := c.fetch("GET x.test/rooms" + query)
				items, isList := valueAt(page, "items").([]any)
				if strict && !isList {
					return "items: Expected array, received undefined"
				}
				for _, item := range items {
					if strict && kindAt(item, "size") != "number" {
						return "items.0.size: Expected number, received undefined"
					}
					ids = append(ids, valueAt(item, "id"))
				}
				next, more := valueAt(page, "next_cursor").(string)
				if !more {
					return ""
				}
				query = "?cursor=" + next
			}
		})
		assert.NotNil(t, out.Replies.Paging(out.Best))
		assert.Equal(t, []any{"sample10001", "sample11001"}, ids, "strict: %v", strict)
	}
}

func TestWhatIsKnownHidesNothing(t *testing.T) {
	version := func(pages bool, route string) toolFunc {
		return func(c *call) string {
			page := c.fetch("GET x.test/" + route)
			if next, more := valueAt(page, "next_cursor").(string); more && pages {
				c.fetch("GET x.test/" + route + "?cursor=" + next)
			}
			return unmet(page, []need{{"items", "array", "items: Expected array, received undefined"}})
		}
	}
	known := learned(t, Input{}, version(false, "rooms")).Known
	out := learned(t, Input{Known: known}, version(true, "rooms"))
	assert.True(t, out.Reused)
	assert.NotNil(t, out.Replies.Paging(out.Best), "the tool has learned to follow pages")

	out = learned(t, Input{Known: known}, version(false, "halls"))
	assert.False(t, out.Reused)
	assert.True(t, out.Succeeded)
	assert.False(t, strings.Contains(string(sample.Encode(out.Known)), "rooms"), "it is searched from the start")
}

func TestWhatTheMockCannotDoIsNamed(t *testing.T) {
	sends := func(line string, header http.Header) toolFunc {
		return func(c *call) string {
			c.header = header
			c.fetch(line)
			return "Keine Verbindung"
		}
	}
	for want, tool := range map[string]toolFunc{
		"WebSocket": sends("GET x.test/live", http.Header{"Upgrade": {"websocket"}}),
		"gRPC":      sends("POST x.test/a.B/Get", http.Header{"Content-Type": {"application/grpc+proto"}}),
		"HTTP+SSE":  sends("GET x.test/sse", http.Header{"Accept": {"text/event-stream"}}),
		"loopback":  func(*call) string { return "example.com resolves to 127.0.0.1" },
	} {
		out := learned(t, Input{}, tool)
		assert.Contains(t, out.Reason, want)
		assert.Empty(t, out.Remedy.String(), want)
		assert.Equal(t, 1, out.Attempts, want)
	}
}

func TestWhichWordsInAURLAreMissingValues(t *testing.T) {
	for address, missing := range map[string]bool{
		"/a/null": true, "/a/[object%20Object]/b": true, "/a?mode=None&b=undefined": true,
		"/a?parent=null": false, "/a?body=%5Bobject%20Object%5D": false, "/a/nullable": false,
	} {
		out := learned(t, taking(`{"required":["mode"],"properties":{"mode":{"const":"None"}}}`), func(c *call) string {
			c.fetch("GET x.test" + address)
			return ""
		})
		assert.Equal(t, !missing, out.Succeeded, address)
	}
}

func TestAWebSocketFromStartUpEndsNoSearch(t *testing.T) {
	socket := history.Exchange{Route: history.Route{Host: "x.test", Operation: "websocket"}, Start: -1}
	out := learned(t, Input{}, func(c *call) string {
		c.history.Exchanges = append(c.history.Exchanges, socket)
		return unmet(c.fetch("GET x.test/thing"), []need{{"size", "number", "size: Required"}})
	})
	assert.True(t, out.Succeeded)

	out = learned(t, Input{}, func(c *call) string {
		c.history.Exchanges = append(c.history.Exchanges, socket)
		return "Not connected"
	})
	assert.Contains(t, out.Reason, "WebSocket")
}

func TestAToolThatFindsItsWorkDoneGetsAnotherID(t *testing.T) {
	in := taking(`{"required":["noteId","tagId"],"properties":{"noteId":{"type":"string"},"tagId":{"type":"string"}}}`)
	in.Tool.Name = "add_tag"
	out := learned(t, in, func(c *call) string {
		if valueAt(c.fetch("GET x.test/notes/1/tag"), "id") != c.arguments["tagId"] {
			c.fetch("PUT x.test/notes/1/tag")
		}
		return ""
	})
	assert.Len(t, out.Best.Exchanges, 2)
}

func TestOptionalArgumentsAreTriedAfterEachError(t *testing.T) {
	in := taking(`{"required":["do","dir"],"properties":{"do":{"const":"ship"},"dir":{"type":"string"},"site":{}}}`)
	out := learned(t, in, func(c *call) string {
		assert.Equal(t, "ship", c.arguments["do"], "a constant is never reworded")
		switch {
		case c.arguments["dir"] != sample.Directory:
			return "ENOTDIR"
		case c.arguments["site"] == nil:
			return "ENOENT: state.json"
		}
		return ""
	})
	assert.True(t, out.Succeeded)
}
