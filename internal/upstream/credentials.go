package upstream

import (
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/mockupstream"
)

// trialNumbers numbers the trials of all instances.
var trialNumbers atomic.Uint64

// CredentialWatch shows a set of credentials both directions of one instance's traffic, so that it can tell the
// server's own credentials from values that the mock gave it. A nil one watches nothing.
type CredentialWatch struct {
	Secrets *secret.Set
	trial   atomic.Uint64
}

// Request learns from a request. Call it before anything of the request is recorded.
func (w *CredentialWatch) Request(r *mockupstream.Request) {
	w.Secrets.Learn(convention.Request{Host: r.Host, Query: r.Query, Header: r.Header, Body: r.Body}, w.trial.Load())
	w.Secrets.LearnAddress(r.Path, r.Query, w.trial.Load())
}

// Trial begins a trial, and returns its behaviour with the replies watched.
func (w *CredentialWatch) Trial(b mockupstream.Behaviour) mockupstream.Behaviour {
	if w == nil {
		return b
	}
	w.trial.Store(trialNumbers.Add(1))
	b.Healthy = w.Replies(b.Healthy)
	if handlerFor := b.HandlerFor; handlerFor != nil {
		b.HandlerFor = func(r *http.Request) http.Handler {
			service := handlerFor(r)
			if service == nil {
				return nil
			}
			return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				service.ServeHTTP(watchedWriter{out, w}, r)
			})
		}
	}
	return b
}

// Replies watches what a responder answers.
func (w *CredentialWatch) Replies(respond mockupstream.Responder) mockupstream.Responder {
	if w == nil {
		return respond
	}
	return func(r *mockupstream.Request) mockupstream.Reply {
		reply := respond(r)
		w.supply(reply.Header, reply.Body)
		return reply
	}
}

func (w *CredentialWatch) supply(header http.Header, body []byte) {
	for _, values := range header {
		w.Secrets.Supply(strings.Join(values, " "))
	}
	w.Secrets.Supply(string(body))
}

// watchedWriter watches the reply of a real service.
type watchedWriter struct {
	http.ResponseWriter
	watch *CredentialWatch
}

func (w watchedWriter) WriteHeader(status int) {
	w.watch.supply(w.Header(), nil)
	w.ResponseWriter.WriteHeader(status)
}

func (w watchedWriter) Write(body []byte) (int, error) {
	w.watch.supply(nil, body)
	return w.ResponseWriter.Write(body)
}

func (w watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
