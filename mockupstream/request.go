package mockupstream

import (
	"encoding/json"
	"net/http"
	"net/url"
)

// Request is a request as the upstream read it.
type Request struct {
	Method string
	// Host has no port.
	Host   string
	Path   string
	Query  url.Values
	Header http.Header
	// Body holds the first MiB of the body.
	Body []byte
	// Route is what fault scripts and the ledger go by; see [RouteOf].
	Route string
}

// Field returns a top-level string or number of the query, or of a JSON or form body.
func (r *Request) Field(name string) string {
	if value := r.Query.Get(name); value != "" {
		return value
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(r.Body, &fields) != nil {
		form, _ := url.ParseQuery(string(r.Body)) // keeps the pairs that parse
		return form.Get(name)
	}
	var text string
	if json.Unmarshal(fields[name], &text) == nil {
		return text
	}
	var number json.Number
	if json.Unmarshal(fields[name], &number) == nil {
		return number.String()
	}
	return ""
}

// Reply is a healthy reply. The zero value is 200 with an empty body.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// JSON returns a reply with a JSON body.
func JSON(status int, body string) Reply {
	return Reply{Status: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)}
}

// Responder makes healthy replies. It is called concurrently, and not for a request that a fault refuses.
type Responder func(*Request) Reply
