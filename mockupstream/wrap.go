package mockupstream

import (
	"bytes"
	"io"
	"net/http"
)

// maxUpload is the largest body that is kept for a [Behaviour.Handler].
const maxUpload = 64 << 20

// keepBody copies the body into a buffer as it is read, because the mock reads the body before the handler does.
func keepBody(r *http.Request) *bytes.Buffer {
	var kept bytes.Buffer
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(io.TeeReader(io.LimitReader(r.Body, maxUpload), &kept), r.Body), r.Body}
	return &kept
}

func (v *visit) handle(handler http.Handler, upload *bytes.Buffer, w http.ResponseWriter) {
	switch {
	case v.exchange.Incomplete:
		http.Error(w, "The request's body ended early.", http.StatusBadRequest)
	case v.exchange.BodySize > maxUpload:
		http.Error(w, "The mock upstream does not accept a body larger than 64 MiB.", http.StatusRequestEntityTooLarge)
	default:
		r := v.r.Clone(v.r.Context())
		r.Body = io.NopCloser(upload)
		handler.ServeHTTP(w, r)
	}
	w.WriteHeader(http.StatusOK) // for a handler that wrote nothing
}

// collect returns the handler's whole reply.
func (v *visit) collect(handler http.Handler, upload *bytes.Buffer) Reply {
	c := &collector{Reply{Header: http.Header{}}}
	v.handle(handler, upload, c)
	v.commit(c.reply.Status)
	return c.reply
}

type collector struct{ reply Reply }

func (c *collector) Header() http.Header { return c.reply.Header }

func (c *collector) WriteHeader(status int) {
	if c.reply.Status == 0 && status >= http.StatusOK {
		c.reply.Status = status
	}
}

func (c *collector) Write(piece []byte) (int, error) {
	c.WriteHeader(http.StatusOK)
	c.reply.Body = append(c.reply.Body, piece...)
	return len(piece), nil
}

func (c *collector) Flush() { c.reply.Chunked = c.reply.Header.Get("Content-Length") == "" }

// liveWriter passes a handler's reply on as it is written, and keeps its start in the exchange.
type liveWriter struct {
	http.ResponseWriter
	visit *visit
	began bool
}

func (w *liveWriter) WriteHeader(status int) {
	if w.began {
		return
	}
	if w.began = status >= http.StatusOK; w.began {
		exchange, now := w.visit.exchange, w.visit.server.now()
		setDate(w, now)
		w.visit.commit(status)
		w.visit.server.update(func() {
			exchange.Replied, exchange.Reply = now, Reply{Status: status, Header: w.Header().Clone()}
		})
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *liveWriter) Write(piece []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	w.visit.server.update(func() {
		kept := &w.visit.exchange.Reply.Body
		*kept = append(*kept, piece[:min(len(piece), maxBodyKept-len(*kept))]...)
	})
	return w.ResponseWriter.Write(piece)
}

func (w *liveWriter) Flush() {
	w.WriteHeader(http.StatusOK)
	flush(w.ResponseWriter, nil)
}
