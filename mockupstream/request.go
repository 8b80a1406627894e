package mockupstream

import (
	"encoding/json"
	"maps"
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
	// Route names the endpoint, for fault scripts and commit counts. See [RouteOf].
	Route string
	// Key is the idempotency key, if any.
	Key string
}

// Field returns a top-level string or number of the query, or of a JSON or form body.
func (r *Request) Field(name string) string { return r.fields().Get(name) }

func (r *Request) fields() url.Values {
	fields := url.Values{}
	var object map[string]json.RawMessage
	if json.Unmarshal(r.Body, &object) != nil {
		fields, _ = url.ParseQuery(string(r.Body)) // keeps the pairs that parse
	}
	for name, raw := range object {
		var text string
		var number json.Number
		if json.Unmarshal(raw, &text) == nil {
			fields.Set(name, text)
		} else if json.Unmarshal(raw, &number) == nil {
			fields.Set(name, number.String())
		}
	}
	maps.Copy(fields, r.Query)
	return fields
}

// Reply is a healthy reply. The zero value is 200 with an empty body.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Chunked sends the body with no declared length, as a stream is sent.
	Chunked bool
	// Note is for the caller to set. It is not sent, and is kept in the [Exchange].
	Note any
}

// JSON returns a reply with a JSON body.
func JSON(status int, body string) Reply {
	return Reply{Status: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)}
}

// Responder makes healthy replies. It is called concurrently, and not for a request that a fault refuses.
type Responder func(*Request) Reply
