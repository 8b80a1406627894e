package rig

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/mockupstream"
)

const (
	keptOfURL  = 2 << 10
	keptOfBody = 16 << 10
)

// record moves what the tap, the mock and the box have seen into h.
func (r *Rig) record(h *history.History, origin time.Time) {
	seen := r.tap.Take()
	h.Frames = r.frames(seen.Frames, origin)
	h.Stderr, h.StderrSecrets = secret.Cut(seen.Stderr, len(seen.Stderr)), seen.StderrSecrets
	h.Refusals = slices.DeleteFunc(r.refusals.take(origin, r.port), r.target.isIdleRefusal)
	h.Exit, h.Problem, h.Ended = r.exit(), r.limitPassed(), r.clock.Since(origin)
	for _, exchange := range r.exchanges() {
		h.Exchanges = append(h.Exchanges, r.detailed(exchange, origin))
	}
	h.Exchanges = r.withServices(h.Exchanges, origin)
	if hosts := r.mock.FailedHandshakes(); len(hosts) > 0 {
		h.Distrusted = r.target.Secrets.Keep(hosts[0], keptOfURL)
	}
}

func (r *Rig) limitPassed() string {
	if len(r.mock.Exchanges()) == mockupstream.MaxExchanges || len(r.services.Exchanges(r.born)) == mockupstream.MaxExchanges {
		return fmt.Sprintf("the server reached the limit of %d upstream requests in one trial", mockupstream.MaxExchanges)
	}
	return r.tap.Problem()
}

// exchanges returns those on routes that the config does not ignore.
func (r *Rig) exchanges() []mockupstream.Exchange {
	return slices.DeleteFunc(r.mock.Exchanges(), func(e mockupstream.Exchange) bool { return r.upstream.Ignores(history.ParseRoute(e.Request.Route)) })
}

// frames leaves out progress that belongs to an earlier trial, and retires an instance that is still sending it.
func (r *Rig) frames(seen []client.Frame, origin time.Time) []history.Frame {
	frames := slices.Grow([]history.Frame(nil), len(seen))
	for _, frame := range seen {
		if frame.Type == history.Progress && r.oldTokens[frame.Token] {
			r.spent = true
			continue
		}
		frame.At = frame.Time.Sub(origin)
		frames = append(frames, frame.Frame)
	}
	return frames
}

// outline is the part of an exchange that is cheap enough to look at while a trial runs. Its URL is not masked.
func (r *Rig) outline(e mockupstream.Exchange, origin time.Time) history.Exchange {
	since := func(t time.Time) time.Duration {
		if t.IsZero() {
			return 0
		}
		return t.Sub(origin)
	}
	url := e.Request.Host + e.Request.Path
	if len(e.Request.Query) > 0 {
		url += "?" + e.Request.Query.Encode()
	}
	fault, step := r.upstream.FaultOf(e)
	return history.Exchange{
		Route: history.ParseRoute(e.Request.Route), Method: e.Request.Method, URL: url,
		Start: since(e.Start), Replied: since(e.Replied), Connected: since(e.Connected), Reused: e.Reused,
		BodySize: e.BodySize, Digest: e.Digest, Incomplete: e.Incomplete, Committed: e.Committed,
		Fault: fault, Step: step, Status: e.Reply.Status, NotBefore: since(e.NotBefore),
	}
}

func (r *Rig) detailed(e mockupstream.Exchange, origin time.Time) history.Exchange {
	secrets := r.target.Secrets
	exchange := r.outline(e, origin)
	exchange.Fault = r.target.maskedFault(exchange.Fault)
	exchange.URL, exchange.Keys = secrets.Keep(exchange.URL, keptOfURL), keysOf(e, secrets)
	exchange.Body, exchange.Reply = secrets.Keep(string(e.Request.Body), keptOfBody), secrets.Keep(string(e.Reply.Body), keptOfBody)
	exchange.RetryAfter = e.Reply.Header.Get("Retry-After")
	// Headers are never stored: only the names of the client library and of the credentials in them are.
	exchange.Products = productsOf(e.Request.Header, secrets.Mask)
	exchange.Secrets = secret.NamesIn(secrets.Mask(fmt.Sprint(e.Request.Header)) + exchange.URL + exchange.Body)
	exchange.TokenRequest, exchange.JSON = r.upstream.IssuesToken(&e.Request), json.Valid(e.Request.Body)
	r.upstream.Describe(e, &exchange)
	exchange.Service = r.services.NameAt(e.Request.Host)
	exchange.Declared = exchange.Declared || exchange.Service != ""
	return exchange
}

// keptOfTrialBody is what a stored trial keeps of a body or a reply. Discovery needs more, to learn from.
const keptOfTrialBody = 256

// followsFailure reports whether a request came after one on another route had failed. Its body shows what it lacks.
func followsFailure(h *history.History, e history.Exchange) bool {
	return slices.ContainsFunc(h.Exchanges, func(other history.Exchange) bool {
		return other.Start < e.Start && other.Route != e.Route && other.Fault.Fails()
	})
}

// Shrunk returns a copy without what no check or report reads, since a run holds thousands of Histories.
func Shrunk(whole *history.History) *history.History {
	h := *whole
	h.Exchanges = slices.Clone(h.Exchanges)
	if slices.ContainsFunc(h.Exchanges, func(e history.Exchange) bool { return e.Fault.Break == history.Large }) {
		h.Calls = withoutFiller(h.Calls)
	}
	if len(h.Calls) > 1 && slices.ContainsFunc(h.Exchanges, func(e history.Exchange) bool { return e.Key != "" }) {
		return &h // a key may have come from anywhere in a reply
	}
	for i := range h.Exchanges {
		e := &h.Exchanges[i]
		e.Reply = secret.Cut(e.Reply, keptOfTrialBody)
		// Bodies of one request that differ in length are compared, to see whether a retry was cut short.
		if !slices.ContainsFunc(whole.Exchanges, func(other history.Exchange) bool { return other.SameTarget(*e) && other.BodySize != e.BodySize }) &&
			!followsFailure(whole, *e) {
			e.Body = secret.Cut(e.Body, keptOfTrialBody)
		}
	}
	return &h
}

// withoutFiller shortens the results that were cut anyway, after a reply that the mock made long. Their Size is what counts.
func withoutFiller(calls []history.Call) []history.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Result.Succeeded() && call.Result.Size > len(call.Result.Text)+len(call.Result.Details) {
			result := *call.Result
			result.Text, result.Details = secret.Cut(result.Text, keptOfTrialBody), secret.Cut(result.Details, keptOfTrialBody)
			calls[i].Result = &result
		}
	}
	return calls
}
