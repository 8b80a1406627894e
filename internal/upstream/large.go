package upstream

import (
	"encoding/json"
	"strings"

	"github.com/mcpconform/conform/mockupstream"
)

// largeReply is over half of 10 MiB, which is a common limit on a message. A result often holds its data twice, as text
// and as structured content.
const largeReply = 11 << 19

const filler = "This sentence makes a long document. "

// enlarge makes the free text of a JSON reply long. The reply keeps its shape and its number of records, so it stays
// valid whatever limit the request set.
func enlarge(_ *mockupstream.Request, healthy mockupstream.Reply) (_ mockupstream.Reply, applies bool) {
	if !json.Valid(healthy.Body) {
		return healthy, false
	}
	long := func(texts int) string { return strings.Repeat(filler, largeReply/len(filler)/texts) }
	if healthy.Body, applies = extendProse(healthy.Body, long); applies {
		return healthy, true
	}
	// No client refuses a field that it does not know at the top of a reply.
	var object map[string]json.RawMessage
	if json.Unmarshal(healthy.Body, &object) != nil || object == nil || object["description"] != nil {
		return healthy, false
	}
	object["description"] = json.RawMessage(`"` + long(1) + `"`)
	healthy.Body, _ = json.Marshal(object) // it was JSON a moment ago
	return healthy, true
}
