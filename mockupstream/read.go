package mockupstream

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpconform/conform/internal/wait"
)

const (
	maxBodyRead = 1 << 20
	maxBodyKept = 32 << 10
	// bodyPatience ends the wait for a body that was declared and never sent.
	bodyPatience = 10 * time.Second
)

func (s *Server) read(w http.ResponseWriter, r *http.Request, exchange *Exchange) *Request {
	control := http.NewResponseController(w)
	patient := patientReader{r.Body, control}
	body, err := io.ReadAll(io.LimitReader(patient, maxBodyRead))
	var rest int64
	if err == nil {
		rest, err = io.Copy(io.Discard, patient)
	}
	_ = control.SetReadDeadline(time.Time{}) // fails only on a connection that is gone

	request := &Request{
		Method: r.Method, Host: (&url.URL{Host: r.Host}).Hostname(), Path: r.URL.Path,
		Query: r.URL.Query(), Header: r.Header, Body: body,
	}
	request.Route = s.route(request)
	exchange.Request = *request
	exchange.Request.Body = head(body)
	exchange.BodySize, exchange.Incomplete = int64(len(body))+rest, err != nil
	exchange.Digest = digest(request, rest)
	return request
}

// digest identifies a body. It leaves out the multipart boundary, because clients pick a new one for each attempt.
func digest(r *Request, unread int64) string {
	body := r.Body
	if _, params, err := mime.ParseMediaType(r.Header.Get("Content-Type")); err == nil && params["boundary"] != "" {
		body = bytes.ReplaceAll(body, []byte(params["boundary"]), nil)
	}
	sum := sha256.Sum256(body)
	return fmt.Sprintf("%x+%d", sum[:8], unread)
}

type patientReader struct {
	body    io.Reader
	control *http.ResponseController
}

func (p patientReader) Read(into []byte) (int, error) {
	_ = p.control.SetReadDeadline(wait.Deadline(bodyPatience)) // the read reports a dead connection
	return p.body.Read(into)
}

func head(body []byte) []byte { return bytes.Clone(body[:min(len(body), maxBodyKept)]) }
