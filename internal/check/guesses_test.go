package check

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestASharedKeyFailsUnlessArgumentsMayExplainIt(t *testing.T) {
	const digest, other = "9f86d081884c7d659a2feaa0c55ad015", "60303ae22b998861bce3b28f33eec1be"
	for _, tc := range []struct {
		name, healthyKey, key, secondOrder string
		want                               Verdict
	}{
		{"a literal", "my-key", "my-key", "A-1001", Fail},
		{"drawn once per process", other, digest, "A-1001", Fail},
		{"the same for any arguments", digest, digest, "B-2002", Fail},
		{"perhaps a hash of the order", digest, digest, "A-1001", Warn},
		{"made of the order", "refund-A-1001", "refund-A-1001", "A-1001", Warn},
	} {
		keyed := func(key string) func(*exchange) { return func(e *exchange) { e.Key = key } }
		h := trialOf(history.TwoCalls, "s", success, request(1, keyed(tc.key)), request(20, keyed(tc.key), otherBody))
		h.Calls = []history.Call{
			{Role: history.Subject, Result: success, Arguments: json.RawMessage(`{"order":"A-1001","note":"first"}`)},
			{Role: history.Subject, Result: success, Sent: 10 * ms, Arguments: json.RawMessage(`{"order":"` + tc.secondOrder + `","note":"second"}`)},
		}
		run := runOf(history.Mutates, []exchange{request(0, keyed(tc.healthyKey))}, h)
		assert.Equal(t, tc.want, verdictOf(t, "mutation.key-unique", run), tc.name)
	}
}

func TestAHealthCheckMayReportAnOutageAsItsAnswer(t *testing.T) {
	for _, tc := range []struct {
		tool, text string
		want       Verdict
	}{
		{"health_check", "The API is unavailable", Warn},
		{"shop_ping", "Failed: 500", Warn},
		{"testConnection", "Failed: 500", Warn},
		{"health_check", "done", Fail},
		{"get_shipping", "Failed: 500", Fail},
		{"list_health_records", "Failed: 500", Fail},
	} {
		h := trialOf(history.Outage, "500-everywhere", &history.Result{At: time.Minute, Text: tc.text}, request(0, refusedWith(500)))
		run := runOf(history.Reads, one, h)
		run.Tools[0].Name, run.Histories[0].Tool = tc.tool, tc.tool
		assert.Equal(t, tc.want, verdictOf(t, "fault.reported", run), "%+v", tc)
	}
}
