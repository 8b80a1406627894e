package upstream

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// throttled rewrites a plain 429 in the API's own form. The fault's headers and body override the throttle's.
func throttled(f history.Fault, throttle *history.Throttle) (_ history.Fault, applies bool) {
	if throttle == nil || !f.IsThrottle() {
		return f, false
	}
	headers := map[string]string{}
	for _, given := range []map[string]string{throttle.Headers, f.Headers} {
		for name, value := range given {
			headers[http.CanonicalHeaderKey(name)] = value
		}
	}
	f.Headers, f.AfterCommit = headers, false
	if throttle.Status != 0 {
		f.Status = throttle.Status
	}
	if f.Body == nil {
		f.Body = throttle.Body
	}
	if (&history.Throttle{Headers: f.Headers, Body: f.Body}).NamesWait() {
		// This API always names a wait, and a wait of zero would allow an immediate retry.
		f.RetryAfter = max(f.RetryAfter, history.Duration(time.Second))
	} else {
		f.RetryAfter = 0
	}
	return f, true
}

// fillWait replaces ${wait.seconds} and ${wait.epoch} in a reply. A JSON string that holds only a placeholder becomes a
// number.
func fillWait(reply mockupstream.Reply, now time.Time, wait time.Duration) mockupstream.Reply {
	whole := (wait + time.Second - 1) / time.Second
	seconds := strconv.FormatInt(int64(whole), 10)
	epoch := strconv.FormatInt(now.Add((whole+1)*time.Second-1).Unix(), 10) // rounded up
	fill := strings.NewReplacer(`"${wait.seconds}"`, seconds, `"${wait.epoch}"`, epoch, "${wait.seconds}", seconds, "${wait.epoch}", epoch)
	header := http.Header{}
	for name := range reply.Header {
		header.Set(name, fill.Replace(reply.Header.Get(name)))
	}
	reply.Header, reply.Body = header, []byte(fill.Replace(string(reply.Body)))
	return reply
}
