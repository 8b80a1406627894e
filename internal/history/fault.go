package history

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Fault is what goes wrong with one request. The zero value lets the request through.
type Fault struct {
	// Status replaces the healthy reply with Headers and Body.
	Status  int               `json:"status,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Body is JSON; a JSON string is sent as that text. The default is an error in the API's own form.
	Body json.RawMessage `json:"body,omitempty"`
	// BodyTimes sends the body that many times over, to make a large one.
	BodyTimes int `json:"body_times,omitempty"`
	// RetryAfter asks for that wait, in seconds, or as a date if DateForm is set.
	// With status 429 and no DateForm, the config's upstream.throttle says how to ask.
	RetryAfter Duration `json:"retry_after,omitempty"`
	DateForm   DateForm `json:"date_form,omitempty"`
	// Delay holds the request first. With nothing else set, the healthy reply follows.
	Delay Duration `json:"delay,omitempty"`
	Break Break    `json:"break,omitempty"`
	// AfterCommit lets the request take effect before a status, a reset or silence. The other breaks spoil
	// the healthy reply, and so always come after the commit. 429 never does.
	AfterCommit bool `json:"after_commit,omitempty"`
}

// Break is a way to withhold or spoil a reply.
type Break string

// The ways to withhold or spoil a reply.
const (
	// Reset drops the connection with a TCP RST.
	Reset Break = "reset"
	// Silence sends nothing until the server gives up.
	Silence Break = "silence"
	// Cut sends the headers and half of the body, then closes the connection.
	Cut Break = "cut"
	// Stall sends the headers and half of the body, then nothing.
	Stall Break = "stall"
	// Split sends the whole reply, in pieces that end in the middle of characters.
	Split Break = "split"
	// ErrorEvent ends a stream halfway with an event that reports an error.
	ErrorEvent Break = "error-event"
	// EarlyEnd closes a stream cleanly before its last events.
	EarlyEnd Break = "early-end"
	// NullData answers a GraphQL operation with errors beside null fields.
	NullData Break = "null-data"
	// Large makes the text in a JSON reply several megabytes long. The reply stays valid.
	Large Break = "large"
)

// Breaks lists every Break.
var Breaks = []Break{Reset, Silence, Cut, Stall, Split, ErrorEvent, EarlyEnd, NullData, Large}

var breakTexts = map[Break]string{
	Reset: "connection reset", Silence: "no reply", Cut: "reply cut short", Stall: "body stalled", Split: "reply in pieces",
	ErrorEvent: "error event in the stream", EarlyEnd: "stream ended early", NullData: "errors beside null data",
	Large: "large reply",
}

// DateForm is one of the three ways to write a date in HTTP (RFC 9110, section 5.6.7).
type DateForm string

// The forms of an HTTP date.
const (
	IMFDate     DateForm = "imf"
	RFC850Date  DateForm = "rfc850"
	AsctimeDate DateForm = "asctime"
)

// DateForms lists every DateForm.
var DateForms = []DateForm{IMFDate, RFC850Date, AsctimeDate}

// IsZero reports whether the fault lets its request through at once.
func (f Fault) IsZero() bool { return f.Status == 0 && f.Break == "" && f.Delay == 0 }

// Fails reports whether the request fails for any HTTP client: by an error status, or by a reply that never arrives whole.
func (f Fault) Fails() bool {
	return f.Status >= http.StatusBadRequest || f.Break == Reset || f.Break == Silence || f.Break == Cut || f.Break == Stall
}

// Stalls reports whether the fault is a silence or a stalled body that does not set AfterCommit.
func (f Fault) Stalls() bool { return (f.Break == Silence || f.Break == Stall) && !f.AfterCommit }

// LosesReply reports whether the request takes effect, and then fails.
func (f Fault) LosesReply() bool {
	return f.Fails() && (f.AfterCommit || f.Break == Cut || f.Break == Stall)
}

// String describes the fault, and is empty for one that does nothing.
func (f Fault) String() string {
	switch {
	case f.Break != "":
		return breakTexts[f.Break]
	case f.Status != 0 && f.Status < http.StatusMultipleChoices && f.Status != http.StatusNoContent:
		return strconv.Itoa(f.Status) + " with a bad body"
	case f.Status != 0:
		return strconv.Itoa(f.Status)
	case f.Delay > 0:
		return "held for " + f.Delay.String()
	}
	return ""
}

// Throttle is how an API signals a rate limit. In Headers and Body, ${wait.seconds} stands for the length of the wait,
// and ${wait.epoch} for its end in seconds since 1970.
type Throttle struct {
	Status  int               `json:"status,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    json.RawMessage   `json:"body,omitempty"`
}

// NamesWait reports whether the API says how long to wait.
func (t *Throttle) NamesWait() bool {
	return strings.Contains(fmt.Sprint(t.Headers, string(t.Body)), "${wait.")
}

// Limiting holds the facts about a [Throttle] that plans and checks need. The Throttle itself is not saved, because its
// text may hold a credential.
type Limiting struct {
	NamesWait       bool `json:"namesWait,omitempty"`
	SendsRetryAfter bool `json:"sendsRetryAfter,omitempty"`
}

// Limiting returns nil for no throttle.
func (t *Throttle) Limiting() *Limiting {
	if t == nil {
		return nil
	}
	return &Limiting{NamesWait: t.NamesWait(), SendsRetryAfter: hasRetryAfter(t.Headers)}
}

// Sends reports whether the real API could ask for a wait in the way that f does. It is true if f asks for no wait.
func (l *Limiting) Sends(f Fault) bool {
	switch {
	case l == nil || f.RetryAfter == 0 && !hasRetryAfter(f.Headers):
		return true
	case f.IsThrottle():
		return l.NamesWait
	}
	return l.SendsRetryAfter
}

// IsThrottle reports whether the fault is a plain 429, which is sent in the form that upstream.throttle gives.
func (f Fault) IsThrottle() bool {
	return f.Status == http.StatusTooManyRequests && f.DateForm == "" && !hasRetryAfter(f.Headers)
}

func hasRetryAfter(headers map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(headers)), func(name string) bool { return strings.EqualFold(name, "Retry-After") })
}
