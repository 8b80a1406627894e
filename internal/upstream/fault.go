package upstream

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

var breaks = map[history.Break]mockupstream.Break{
	history.Reset: mockupstream.Reset, history.Silence: mockupstream.Silence,
	history.Cut: mockupstream.Cut, history.Stall: mockupstream.Stall, history.Split: mockupstream.Split,
}

var dateLayouts = map[history.DateForm]string{
	history.IMFDate: http.TimeFormat, history.RFC850Date: time.RFC850, history.AsctimeDate: time.ANSIC,
}

// mockFault converts a scenario's fault for the mock. An error status with no body gets the config's error_body.
func (u *Upstream) mockFault(f history.Fault, id int) mockupstream.Fault {
	f, isThrottle := throttled(f, u.Config.Throttle)
	fault := mockupstream.Fault{
		ID: id, Status: f.Status, Break: breaks[f.Break], Delay: time.Duration(f.Delay), AfterCommit: f.AfterCommit,
		RetryAfter: time.Duration(f.RetryAfter), DateLayout: dateLayouts[f.DateForm], Header: headerOf(f.Headers),
		Edit: spoilers[f.Break],
	}
	if f.Body != nil {
		fault.Body = bytes.Repeat(bodyOf(f.Body), max(1, f.BodyTimes))
	} else if f.Status >= http.StatusBadRequest {
		fault.Body = u.Config.ErrorBody
	}
	if f.Status == 0 {
		return fault
	}
	replies, inKind := u.replies, reply.ErrorInKind
	plainError := fault.Body == nil && f.Status >= http.StatusBadRequest
	fault.Edit = func(r *mockupstream.Request, reply mockupstream.Reply) (mockupstream.Reply, bool) {
		if plainError {
			reply = inKind(reply, r)
		}
		switch {
		case isThrottle && fault.Header.Get("Retry-After") == "":
			reply.Header.Del("Retry-After")
		case isThrottle:
			reply.Header.Set("Retry-After", fault.Header.Get("Retry-After"))
		case f.Status == http.StatusUnauthorized:
			replies.Reject(r)
		case f.Redirects():
			reply.Header.Set("Location", u.location(fault.Header.Get("Location"), r))
		case f.Status == http.StatusNoContent:
			reply.Header, reply.Body = fault.Header, nil
		}
		return fillWait(reply, u.Clock.Now(), fault.RetryAfter), true
	}
	return fault
}

func headerOf(headers map[string]string) http.Header {
	header := http.Header{}
	for name, value := range headers {
		header.Set(name, value)
	}
	return header
}

// bodyOf sends a JSON string as the text that it holds.
func bodyOf(body json.RawMessage) []byte {
	var text string
	if bytes.HasPrefix(body, []byte(`"`)) && json.Unmarshal(body, &text) == nil {
		return append([]byte{}, text...) // not nil, which would mean the default body
	}
	return body
}
