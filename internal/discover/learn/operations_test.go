package learn

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// operationsOf returns the last route of each operation by its label, and how many calls the variants took.
func operationsOf(t *testing.T, in Input, tool toolFunc) (routes map[string]string, calls int) {
	t.Helper()
	first := learned(t, in, tool)
	counted := func(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error) {
		calls++
		return tool.attempt(ctx, arguments, replies)
	}
	found, whole, err := Operations(t.Context(), in, first, counted)
	require.NoError(t, err)
	assert.True(t, whole)
	routes = map[string]string{}
	for _, operation := range found {
		in.Known = operation.Known
		routes[operation.Label] = "not reached"
		for _, e := range learned(t, in, tool).Best.Exchanges {
			routes[operation.Label] = e.Route.String()
		}
	}
	return routes, calls
}

const notesSchema = `{"required":["action"],"properties":{"action":{"enum":["get","show","create","delete","sync"]},
	"title":{"type":"string"},"sure":{"type":"boolean"},"order":{"enum":["asc","desc"]}}}`

func manageNotes(c *call) string {
	switch action := c.arguments["action"]; {
	case action == "create" && c.arguments["title"] == nil:
		return "title is required"
	case action == "create":
		c.fetch("POST x.test/notes")
	case action == "sync":
		return "Not set up."
	default:
		c.fetch("GET x.test/notes/1")
		if action == "delete" && c.arguments["sure"] == true {
			c.fetch("DELETE x.test/notes/1")
		}
	}
	return ""
}

func TestOperationsAreVariantsWithOtherRequests(t *testing.T) {
	routes, _ := operationsOf(t, taking(notesSchema), manageNotes)
	assert.Equal(t, map[string]string{
		"action=create": "POST x.test/notes", "action=delete+sure=true": "DELETE x.test/notes/{id}", "action=sync": "not reached",
	}, routes)
}

func TestValuesThatADescriptionListsAreVaried(t *testing.T) {
	routes, _ := operationsOf(t, taking(`{"required":["action","title"],"properties":{"title":{"type":"string"},
		"action":{"type":"string","description":"What to do. One of: get, show or create."}}}`), manageNotes)
	assert.Equal(t, map[string]string{"action=create": "POST x.test/notes"}, routes)
}

func TestValuesThatAreOnlyPastedIntoAPathMakeNoOperations(t *testing.T) {
	for method, kind := range map[string]string{
		"GET": `{"enum":["deals","leads","users"]}`, "POST": `{"type":"string","description":"One of: deals, leads, users."}`,
	} {
		in := taking(`{"required":["from","to"],"properties":{"all":{"type":"boolean"},"from":` + kind + `,"to":` + kind + `}}`)
		routes, _ := operationsOf(t, in, func(c *call) string {
			c.fetch(method + " x.test/" + printed(c.arguments["from"]) + "/links/" + printed(c.arguments["to"]))
			return ""
		})
		assert.Empty(t, routes, method)
	}
}

func TestAListGetsASecondMemberIfEachIsAWrite(t *testing.T) {
	in := taking(`{"required":["cc","to"],"properties":{"cc":{"type":"array","items":{"type":"string"}},"to":{"type":"array","items":{"type":"string"}}}}`)
	each := func(method string) toolFunc {
		return func(c *call) string {
			for _, member := range c.arguments["to"].([]any) {
				c.fetch(method + " x.test/mail?to=" + printed(member))
			}
			return ""
		}
	}
	routes, _ := operationsOf(t, in, each("POST"))
	assert.Equal(t, map[string]string{"to=two": "POST x.test/mail"}, routes)
	routes, _ = operationsOf(t, in, each("GET"))
	assert.Empty(t, routes)
	in.Config.Arguments = []byte(`{"to":["a"]}`)
	routes, _ = operationsOf(t, in, each("POST"))
	assert.Empty(t, routes)
}

func TestWhatTheConfigSetsIsNotVaried(t *testing.T) {
	in := taking(notesSchema)
	in.Config.Arguments = []byte(`{"action":"delete","sure":false}`)
	routes, calls := operationsOf(t, in, manageNotes)
	assert.Empty(t, routes)
	assert.Equal(t, 3, calls, "only the two orders, and the title")
}

func TestVariantsWithTheSameRequestsCostOneCall(t *testing.T) {
	var countries []string
	for i := range 200 {
		countries = append(countries, fmt.Sprint("c", i))
	}
	listed, _ := json.Marshal(countries)
	in := taking(`{"properties":{"span":{"enum":["daily","weekly"],"default":"daily"},"all":{"type":"boolean"},
		"country":{"enum":` + string(listed) + `}}}`)
	routes, calls := operationsOf(t, in, func(c *call) string {
		span, given := c.arguments["span"].(string)
		if !given {
			span = "daily"
		}
		c.fetch("GET x.test/news/" + span)
		return ""
	})
	assert.Empty(t, routes)
	assert.Equal(t, 2+2+dataValues, calls, "a span alone and with the flag, the flag on and off, and the first countries")
}

func TestTheMembersOfAUnionAndAMissingLookup(t *testing.T) {
	in := taking(`{"required":["do"],"properties":{"do":{"anyOf":[
		{"required":["op"],"properties":{"op":{"const":"list"}}},
		{"required":["op"],"properties":{"op":{"const":"env"},"params":{"required":["site"],
			"properties":{"site":{"type":"string"},"key":{"$ref":"#/properties/do/anyOf/1/properties/params/properties/site"},
			"upsert":{"type":"boolean"}}}}}]}}}`)
	routes, _ := operationsOf(t, in, func(c *call) string {
		if valueAt(c.arguments, "do.op") == "list" {
			c.fetch("GET x.test/sites")
			return ""
		}
		site := c.fetch("GET x.test/sites/" + printed(valueAt(c.arguments, "do.params.site")))
		if valueAt(site, "ok") != true {
			return "Fine: the site does not exist."
		}
		if valueAt(c.arguments, "do.params.upsert") != true {
			return ""
		}
		c.fetch("GET x.test/env/" + printed(valueAt(c.arguments, "do.params.key")))
		if c.status == http.StatusNotFound {
			c.fetch("POST x.test/env")
		} else {
			c.fetch("PATCH x.test/env/1")
		}
		return ""
	})
	assert.Equal(t, map[string]string{
		"op=env": "GET x.test/sites/{id}", "op=env+upsert=true": "PATCH x.test/env/{id}",
		"op=env+upsert=true+lookup=404": "POST x.test/env",
	}, routes)
}

func TestAnotherBodyOrFewerRequestsMakeAnOperation(t *testing.T) {
	in := taking(`{"required":["do"],"properties":{"do":{"enum":["rename","close","shut","get"]},"draft":{"type":"boolean"}}}`)
	routes, _ := operationsOf(t, in, func(c *call) string {
		c.fetch("GET x.test/notes/1")
		switch {
		case c.arguments["do"] == "get":
		case c.arguments["do"] != "rename":
			c.fetch(`PUT x.test/notes/1 {"state":"closed"}`)
		case c.arguments["draft"] == true:
			c.fetch(`PUT x.test/notes/1 {"name":"a","draft":true}`)
		default:
			c.fetch(`PUT x.test/notes/1 {"name":"a"}`)
		}
		return ""
	})
	assert.Equal(t, map[string]string{"do=close": "PUT x.test/notes/{id}", "do=get": "GET x.test/notes/{id}"}, routes)
}

func TestNoOperationIsMissed(t *testing.T) {
	var many []string
	for i := range 2 * dataValues {
		many = append(many, fmt.Sprint("c", i))
	}
	listed, _ := json.Marshal(append(many, "purge"))
	actions := func(enum string) string { return `{"required":["do"],"properties":{"do":{"enum":` + enum + `}}}` }
	for name, row := range map[string]struct {
		schema string
		tool   toolFunc
		want   map[string]string
	}{
		"the last of many values": {actions(string(listed)), func(c *call) string {
			if c.fetch("GET x.test/all"); c.arguments["do"] == "purge" {
				c.fetch("DELETE x.test/all")
			}
			return ""
		}, map[string]string{"do=purge": "DELETE x.test/all"}},
		"a flag that is on unless it is given": {`{"properties":{"preview":{"type":"boolean"}}}`, func(c *call) string {
			if c.fetch("GET x.test/all"); c.arguments["preview"] == false {
				c.fetch("DELETE x.test/all")
			}
			return ""
		}, map[string]string{"preview=false": "DELETE x.test/all"}},
		"two optional arguments together": {`{"properties":{"mode":{"enum":["try","do"]},"sure":{"type":"boolean"}}}`, func(c *call) string {
			if c.fetch("GET x.test/all"); c.arguments["mode"] == "do" && c.arguments["sure"] == true {
				c.fetch("DELETE x.test/all")
			}
			return ""
		}, map[string]string{"mode=do+sure=true": "DELETE x.test/all"}},
		"a flag in an optional object": {`{"properties":{"how":{"anyOf":[{"type":"null"},{"properties":{"sure":{"type":"boolean"}}}]}}}`, func(c *call) string {
			if c.fetch("GET x.test/all"); valueAt(c.arguments, "how.sure") == true {
				c.fetch("DELETE x.test/all")
			}
			return ""
		}, map[string]string{"sure=true": "DELETE x.test/all"}},
		"a list of enums": {`{"properties":{"channels":{"type":"array","items":{"enum":["none","mail"]}}}}`, func(c *call) string {
			if c.fetch("GET x.test/all"); valueAt(c.arguments, "channels.0") == "mail" {
				c.fetch("POST x.test/mail")
			}
			return ""
		}, map[string]string{"channel=mail": "POST x.test/mail"}},
		"one that fails after a shared lookup": {actions(`["get","publish"]`), func(c *call) string {
			if c.fetch("GET x.test/note"); c.arguments["do"] == "publish" {
				return "It is locked."
			}
			return ""
		}, map[string]string{"do=publish": "GET x.test/note"}},
		"reads that are named like their actions": {actions(`["get","logs","stats"]`), func(c *call) string {
			c.fetch("GET x.test/app/" + map[any]string{"get": "about", "logs": "logs", "stats": "stats"}[c.arguments["do"]])
			return ""
		}, map[string]string{"do=logs": "GET x.test/app/logs", "do=stats": "GET x.test/app/stats"}},
		"but not a value that is put into a path": {actions(`["daily","weekly"]`), func(c *call) string {
			c.fetch("GET x.test/news/" + printed(c.arguments["do"]))
			return ""
		}, map[string]string{}},
		"an update that an optional id selects": {`{"properties":{"title":{"type":"string"},"page_id":{"type":"string"}}}`, func(c *call) string {
			if id := c.arguments["page_id"]; id != nil {
				c.fetch("POST x.test/pages/" + printed(id) + "/revisions")
			} else {
				c.fetch("POST x.test/pages")
			}
			return ""
		}, map[string]string{"page_id=given": "POST x.test/pages/{id}/revisions"}},
		"optional arguments that exclude each other": {`{"properties":{"name":{"type":"string"},"page_id":{"type":"string"}}}`, func(c *call) string {
			if c.arguments["name"] != nil && c.arguments["page_id"] != nil {
				return "Give only one."
			}
			if c.fetch("POST x.test/pages"); c.arguments["name"] != nil {
				c.fetch("POST x.test/aliases")
			}
			return ""
		}, map[string]string{"name=given": "POST x.test/aliases"}},
		"but not one that replaces a default in a path": {`{"properties":{"team":{"type":"string"}}}`, func(c *call) string {
			c.fetch("POST x.test/teams/" + printed(cmp.Or(c.arguments["team"], any("main"))) + "/notes")
			return ""
		}, map[string]string{}},
		"the steps of a batch": {`{"required":["steps"],"properties":{"steps":{"type":"array","items":{"anyOf":[
			{"required":["do"],"properties":{"do":{"const":"get"}}},
			{"required":["do","name"],"properties":{"do":{"const":"drop"},"name":{"type":"string"}}}]}}}}`,
			func(c *call) string {
				if valueAt(c.arguments, "steps.0.do") == "drop" {
					c.fetch("DELETE x.test/all/" + printed(valueAt(c.arguments, "steps.0.name")))
				}
				return ""
			}, map[string]string{"do=drop": "DELETE x.test/all/{id}"}},
	} {
		routes, _ := operationsOf(t, taking(row.schema), row.tool)
		assert.Equal(t, row.want, routes, name)
	}
}

func TestAListThatTheConfigGivesIsNotVaried(t *testing.T) {
	in := taking(`{"properties":{"steps":{"items":{"required":["do"],"properties":{"do":{"enum":["get","drop"]}}}}}}`)
	in.Config.Arguments = []byte(`{"steps":[{}]}`)
	_, calls := operationsOf(t, in, func(*call) string { return "" })
	assert.Zero(t, calls)
}
