package mockupstream

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/servertime"
)

// visit is the state of one request while it is being served.
type visit struct {
	server   *Server
	period   *period
	w        http.ResponseWriter
	r        *http.Request
	request  *Request
	exchange *Exchange
	task     *servertime.Task
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	connection := connOf(r.Context())
	task, debts := s.listener.clock.Begin(), connection.debts
	debts.update(func() { debts.handlers++ })
	defer task.End()
	defer debts.update(func() { debts.handlers-- })
	exchange := &Exchange{Start: s.now(), Connected: connection.opened, Reused: connection.used.Swap(true)}
	s.mu.Lock()
	period, behaviour := s.period, s.period.Behaviour
	s.mu.Unlock()

	if behaviour.HandlerFor != nil {
		behaviour.Handler = behaviour.HandlerFor(r)
	}
	var upload *bytes.Buffer
	if behaviour.Handler != nil {
		upload = keepBody(r)
	}
	request := s.read(w, r, exchange)
	found := guardsOf(request, behaviour.KeyNames)
	exchange.guards, exchange.Key = convention.Seal(found), found.Key.Value
	request.Key, exchange.Request.Key = exchange.Key, exchange.Key
	var script *runningScript
	var fault Fault
	s.update(func() { script, fault = period.admit(request, exchange) })

	if behaviour.CloseConnections && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
	v := &visit{server: s, period: period, w: w, r: r, request: request, exchange: exchange, task: task}
	var reply Reply
	switch {
	case !fault.commits():
	case behaviour.Handler == nil:
		reply = behaviour.Healthy(request)
		v.commit(reply.Status)
	case fault.String() == "":
		v.handle(behaviour.Handler, upload, &liveWriter{ResponseWriter: w, visit: v})
		return
	default:
		reply = v.collect(behaviour.Handler, upload)
	}
	if fault.editsHealthy() {
		reply, fault = v.edit(reply, fault, script)
	}
	v.deliver(reply, fault)
}

// admit picks the request's fault and records the exchange. Both happen under one lock, so their orders agree.
func (p *period) admit(request *Request, exchange *Exchange) (script *runningScript, fault Fault) {
	if i := slices.IndexFunc(p.scripts, func(s *runningScript) bool { return s.covers(request) }); i >= 0 {
		script = p.scripts[i]
		fault = script.next(request)
	}
	if !fault.editsHealthy() {
		exchange.Fault = fault
	}
	if len(p.exchanges) < MaxExchanges {
		p.exchanges = append(p.exchanges, exchange)
	}
	return script, fault
}

// commit records that the request took effect, unless it was incomplete or the healthy reply is a 4xx.
func (v *visit) commit(status int) {
	refused := status >= http.StatusBadRequest && status < http.StatusInternalServerError
	if !refused && !v.exchange.Incomplete {
		v.server.update(func() { v.exchange.Committed = v.period.ledger.commit(v.exchange) })
	}
}

// edit runs the fault's Edit. If that does not apply, it returns the healthy reply and no fault.
func (v *visit) edit(healthy Reply, fault Fault, script *runningScript) (Reply, Fault) {
	own := healthy
	own.Header, own.Body = http.Header{}, bytes.Clone(healthy.Body)
	maps.Copy(own.Header, healthy.Header.Clone())
	edited, applies := fault.Edit(v.request, own)
	if !applies {
		v.server.update(func() { script.declined = append(script.declined, fault) })
		return healthy, Fault{}
	}
	v.server.update(func() { v.exchange.Fault = fault })
	return edited, fault
}

// deliver sends the healthy reply or the fault's own, after any delay and with any break.
func (v *visit) deliver(reply Reply, fault Fault) {
	if fault.Delay > 0 {
		v.hold(fault.Delay)
	}
	if fault.Break == Silence {
		v.hold(servertime.Forever)
	}
	now, connection := v.server.now(), connOf(v.r.Context())
	if fault.Break == Reset {
		v.server.update(func() { v.exchange.Replied = now })
		connection.reset()
		panic(http.ErrAbortHandler)
	}
	var notBefore time.Time
	if fault.Status != 0 {
		reply, notBefore = fault.reply(v.request, now)
	}
	reply.Status = cmp.Or(reply.Status, http.StatusOK)
	v.server.update(func() {
		v.exchange.Replied, v.exchange.NotBefore, v.exchange.Reply = now, notBefore, reply
		v.exchange.Reply.Body = head(reply.Body)
	})

	setDate(v.w, now)
	switch fault.Break {
	case Cut:
		writeHalf(v.w, reply)
		_ = connection.Close() // closing early is the fault
		panic(http.ErrAbortHandler)
	case Stall:
		connection.debts.expectData()
		writeHalf(v.w, reply)
		v.hold(servertime.Forever)
	case Split:
		writeHeader(v.w, reply)
		for _, piece := range pieces(reply.Body) {
			v.hold(splitPause)
			flush(v.w, piece)
		}
	default:
		writeHeader(v.w, reply)
		_, _ = v.w.Write(reply.Body) // a client may leave at any time
	}
}

// hold waits for a time, or until the delays are released. It aborts the request if the client leaves or the server is reset.
func (v *visit) hold(length time.Duration) {
	v.server.mu.Lock()
	ends := v.period.delays
	v.exchange.Held = true
	v.server.mu.Unlock()
	defer v.server.update(func() { v.exchange.Held = false })
	if length == servertime.Forever {
		ends = v.period.alive
	}
	// A client that leaves closes its connection or its stream, which the clock sees before this has run.
	ctx, cancel := context.WithCancel(ends)
	defer cancel()
	defer context.AfterFunc(v.r.Context(), cancel)()
	v.task.Sleep(ctx, length)
	if v.r.Context().Err() != nil || v.period.alive.Err() != nil {
		panic(http.ErrAbortHandler)
	}
}
