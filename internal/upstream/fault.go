package upstream

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

var breaks = map[history.Break]mockupstream.Break{
	history.Reset: mockupstream.Reset, history.Silence: mockupstream.Silence,
	history.Cut: mockupstream.Cut, history.Stall: mockupstream.Stall,
}

var dateLayouts = map[history.DateForm]string{
	history.IMFDate: http.TimeFormat, history.RFC850Date: time.RFC850, history.AsctimeDate: time.ANSIC,
}

// mockFault gives an error status the vendor's body from the config, unless the fault has its own.
func (u *Upstream) mockFault(f history.Fault, id int) mockupstream.Fault {
	fault := mockupstream.Fault{
		ID: id, Status: f.Status, Break: breaks[f.Break], Delay: time.Duration(f.Delay), AfterCommit: f.AfterCommit,
		RetryAfter: time.Duration(f.RetryAfter), DateLayout: dateLayouts[f.DateForm], Header: http.Header{},
	}
	for name, value := range f.Headers {
		fault.Header.Set(name, value)
	}
	if f.Body != nil {
		fault.Body = bytes.Repeat(bodyOf(f.Body), max(1, f.BodyTimes))
	} else if f.Status >= http.StatusBadRequest {
		fault.Body = u.Config.ErrorBody
	}
	return fault
}

// bodyOf sends a JSON string as the text that it holds.
func bodyOf(body json.RawMessage) []byte {
	var text string
	if bytes.HasPrefix(body, []byte(`"`)) && json.Unmarshal(body, &text) == nil {
		return append([]byte{}, text...) // not nil, which would mean the default body
	}
	return body
}
