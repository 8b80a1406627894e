package mockupstream

import (
	"net/http"
	"strconv"
	"time"
)

// Break is a way to withhold or damage a reply.
type Break string

// The ways to withhold or damage a reply.
const (
	// Reset drops the connection with a TCP RST.
	Reset Break = "connection reset"
	// Cut sends the headers and half of the body, then closes the connection.
	Cut Break = "reply cut short"
	// Silence sends nothing until the client gives up.
	Silence Break = "no reply"
	// Stall sends the headers and half of the body, then nothing.
	Stall Break = "body stalled"
	// Split sends the whole body, with a pause in the middle of its non-ASCII characters.
	Split Break = "reply in pieces"
)

// Fault is what goes wrong with one request. The zero value lets the request through.
type Fault struct {
	// Delay holds the request first. With nothing else set, the healthy reply follows.
	Delay time.Duration
	Break Break
	// Status replaces the healthy reply with Header and Body. Body defaults to a JSON error.
	Status int
	Header http.Header
	Body   []byte
	// RetryAfter adds that header, in whole seconds, or as a date if DateLayout is set, such as [http.TimeFormat].
	RetryAfter time.Duration
	DateLayout string
	// AfterCommit lets the request take effect before a Status, a Reset or Silence.
	// Cut, Stall and Split always come after the commit, and 429 never does.
	AfterCommit bool
	// Edit changes the reply just before it is sent: the reply made from Status, or else the healthy one. If Edit
	// returns false for a healthy reply, that reply is sent unchanged and the fault is kept for the next request.
	Edit func(*Request, Reply) (edited Reply, applies bool) `json:"-"`
	// ID is for the caller to set, to recognise the fault in an [Exchange].
	ID int
}

// String describes the fault, and is empty for one that does nothing.
func (f Fault) String() string {
	switch {
	case f.Break != "":
		return string(f.Break)
	case f.Status >= http.StatusMultipleChoices:
		return strconv.Itoa(f.Status)
	case f.Status != 0:
		return strconv.Itoa(f.Status) + " with a bad body"
	case f.Edit != nil:
		return "reply changed"
	case f.Delay > 0:
		return "held for " + f.Delay.String()
	}
	return ""
}

func (f Fault) commits() bool {
	if f.Status == http.StatusTooManyRequests {
		return false
	}
	return f.AfterCommit || f.Break == Cut || f.Break == Stall || (f.Break == "" || f.Break == Split) && f.Status == 0
}

// editsHealthy reports whether Edit must see the healthy reply before we know if the fault applies.
func (f Fault) editsHealthy() bool { return f.Edit != nil && f.Status == 0 && f.commits() }

// reply builds the reply of a Status fault that is sent at now. notBefore is the earliest retry that it allows.
func (f Fault) reply(r *Request, now time.Time) (reply Reply, notBefore time.Time) {
	// The trace id contains 503, to catch clients that find the status by searching the error's text.
	text := strconv.Quote(http.StatusText(f.Status))
	reply = JSON(f.Status, `{"code":"error","message":`+text+`,"error":{"message":`+text+`},"trace":"t85031x"}`)
	if f.Body != nil {
		reply.Body = f.Body
	}
	for name, values := range f.Header {
		reply.Header[http.CanonicalHeaderKey(name)] = values
	}
	switch {
	case f.RetryAfter <= 0:
		notBefore = timeNamed(reply.Header.Get("Retry-After"), now)
	case f.DateLayout == "":
		seconds := (f.RetryAfter + time.Second - 1) / time.Second
		notBefore = now.Add(seconds * time.Second)
		reply.Header.Set("Retry-After", strconv.FormatInt(int64(seconds), 10))
	default:
		date := now.Add(f.RetryAfter + time.Second - 1).Truncate(time.Second)
		notBefore = now.Add(date.Sub(now)) // keeps the monotonic clock
		reply.Header.Set("Retry-After", date.In(time.FixedZone("GMT", 0)).Format(f.DateLayout))
	}
	if f.Edit != nil {
		if edited, applies := f.Edit(r, reply); applies {
			reply = edited
		}
	}
	return reply, notBefore
}

// timeNamed returns the time that a Retry-After names (RFC 9110, section 10.2.3), or zero if that is not after now.
func timeNamed(retryAfter string, now time.Time) time.Time {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(retryAfter, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(retryAfter); err == nil {
		wait = date.Sub(now)
	}
	if wait <= 0 {
		return time.Time{}
	}
	return now.Add(wait)
}
