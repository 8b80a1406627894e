package mockupstream

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	maxBodyRead = 1 << 20
	maxBodyKept = 32 << 10
	// bodyPatience ends the wait for a body that was declared and never sent.
	bodyPatience = 10 * time.Second
)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	connection := connOf(r.Context())
	exchange := &Exchange{Start: time.Now(), Connected: connection.opened, Reused: connection.used.Swap(true)}
	s.mu.Lock()
	period, behaviour := s.period, s.period.Behaviour
	s.mu.Unlock()

	request := s.read(w, r, exchange)
	exchange.Key = keyOf(request, behaviour.KeyNames)
	s.update(func() { period.admit(request, exchange) })

	fault := exchange.Fault
	var reply Reply
	if fault.commits() {
		reply = behaviour.Healthy(request)
	}
	hold := func(until <-chan time.Time) {
		select {
		case <-until:
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		case <-period.over:
			panic(http.ErrAbortHandler)
		}
	}
	if fault.Delay > 0 {
		hold(time.After(fault.Delay))
	}
	if fault.Break == Silence {
		hold(nil)
	}

	now := time.Now()
	if fault.Break == Reset {
		s.update(func() { exchange.Replied = now })
		connection.reset()
		panic(http.ErrAbortHandler)
	}
	var notBefore time.Time
	if fault.Status != 0 {
		reply, notBefore = fault.reply(now)
	}
	reply.Status = cmp.Or(reply.Status, http.StatusOK)
	s.update(func() {
		exchange.Replied, exchange.NotBefore = now, notBefore
		exchange.Reply = Reply{Status: reply.Status, Header: reply.Header, Body: head(reply.Body)}
	})

	if behaviour.CloseConnections && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
	switch fault.Break {
	case Cut:
		writeHalf(w, reply)
		_ = connection.Close() // the client's error is the point
		panic(http.ErrAbortHandler)
	case Stall:
		writeHalf(w, reply)
		hold(nil)
	default:
		write(w, reply, len(reply.Body))
	}
}

// admit takes the request's step in its script and its line in the ledger, as one act.
func (p *period) admit(request *Request, exchange *Exchange) {
	for _, script := range p.scripts {
		if script.covers(request) {
			exchange.Fault = script.next(request)
			break
		}
	}
	if exchange.Fault.commits() && !exchange.Incomplete {
		exchange.Committed = p.ledger.commit(request.Route, exchange.Key)
	}
	if len(p.exchanges) < MaxExchanges {
		p.exchanges = append(p.exchanges, exchange)
	}
}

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

// digest leaves out a multipart boundary, which clients draw anew for each attempt.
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
	_ = p.control.SetReadDeadline(time.Now().Add(bodyPatience)) // the read reports a dead connection
	return p.body.Read(into)
}

func head(body []byte) []byte { return bytes.Clone(body[:min(len(body), maxBodyKept)]) }

func write(w http.ResponseWriter, reply Reply, declared int) {
	maps.Copy(w.Header(), reply.Header)
	w.Header().Set("Content-Length", strconv.Itoa(declared))
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // a client may leave at any time
}

func writeHalf(w http.ResponseWriter, reply Reply) {
	if len(reply.Body) < 2 {
		reply = JSON(http.StatusOK, "{}") // an empty body cannot be cut
	}
	declared := len(reply.Body)
	reply.Body = reply.Body[:declared/2]
	write(w, reply, declared)
	_ = http.NewResponseController(w).Flush() // a client may leave at any time
}
