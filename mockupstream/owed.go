package mockupstream

import (
	"encoding/binary"
	"net"
	"net/http"
	"sync"

	"golang.org/x/net/http2"

	"github.com/mcpconform/conform/internal/servertime"
)

// This file tells a rig's clock when a connection is owed something that no handler is working on. net/http does part
// of each request before and after its handler, on goroutines that the clock does not follow.

// debts is what one connection is owed.
type debts struct {
	task *servertime.Task

	mu sync.Mutex
	// open holds the requests that have begun and whose replies are not all written, by stream. HTTP/1 has stream 0.
	open     map[uint32]bool
	handlers int
	// unanswered holds the types of HTTP/2 frame that call for one of ours.
	unanswered map[http2.FrameType]bool
	isHTTP2    bool
}

func newDebts(clock *servertime.Clock) *debts {
	d := &debts{task: clock.Begin(), open: map[uint32]bool{}, unanswered: map[http2.FrameType]bool{}}
	d.task.WaitFor(d.any)
	return d
}

func (d *debts) any() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.open) > d.handlers || len(d.unanswered) > 0
}

func (d *debts) update(change func()) {
	d.task.WaitFor(d.any) // counts as a change for the clock
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

// followHTTP1 is the server's ConnState.
func followHTTP1(c net.Conn, state http.ConnState) {
	d := baseOf(c).debts
	d.update(func() {
		switch {
		case d.isHTTP2:
		case state == http.StateActive:
			d.open[0] = true
		default:
			delete(d.open, 0)
		}
	})
}

// http2Conn follows the frames of a connection, above any TLS. net/http reports nothing of single streams, and calls
// a connection idle before it has written the last frame.
type http2Conn struct {
	net.Conn
	base       *conn
	in, out    frameScanner
	lastStream uint32
}

func followHTTP2(plain net.Conn, base *conn) net.Conn {
	base.debts.update(func() { base.debts.isHTTP2 = true })
	return &http2Conn{Conn: plain, base: base, in: frameScanner{skip: len(http2.ClientPreface)}}
}

func (c *http2Conn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	d := c.base.debts
	d.update(func() {
		c.in.scan(into[:n], func(f http2.FrameHeader) {
			switch {
			case f.Type == http2.FrameHeaders && f.StreamID > c.lastStream:
				c.lastStream, d.open[f.StreamID] = f.StreamID, true
			case f.Type == http2.FrameRSTStream:
				delete(d.open, f.StreamID)
			case isAcknowledged(f.Type) && !f.Flags.Has(http2.FlagSettingsAck):
				d.unanswered[f.Type] = true
			}
		})
	})
	return n, err
}

func (c *http2Conn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	d := c.base.debts
	d.update(func() {
		c.out.scan(data[:n], func(f http2.FrameHeader) {
			carriesReply := f.Type == http2.FrameData || f.Type == http2.FrameHeaders
			if f.Type == http2.FrameRSTStream || carriesReply && f.Flags.Has(http2.FlagDataEndStream) {
				delete(d.open, f.StreamID)
			}
			if f.Type == http2.FrameData || isAcknowledged(f.Type) && f.Flags.Has(http2.FlagSettingsAck) {
				delete(d.unanswered, f.Type)
			}
		})
	})
	return n, err
}

// isAcknowledged holds of the frames that the receiver repeats with the ACK flag, which is the same bit for both.
func isAcknowledged(t http2.FrameType) bool { return t == http2.FrameSettings || t == http2.FramePing }

// expectData says that a handler is about to flush part of a body, which HTTP/2 writes after the flush has returned.
func (d *debts) expectData() {
	d.update(func() {
		if d.isHTTP2 {
			d.unanswered[http2.FrameData] = true
		}
	})
}

// frameScanner finds the frames in a stream of bytes (RFC 9113, section 4.1). http2.Framer can only read one itself.
type frameScanner struct {
	header []byte
	// skip is what is left of the current frame, which is nil during the preface.
	skip    int
	current *http2.FrameHeader
}

// scan calls found for each frame whose last byte is in data.
func (s *frameScanner) scan(data []byte, found func(http2.FrameHeader)) {
	const headerSize = 9
	for {
		n := min(s.skip, len(data))
		s.skip, data = s.skip-n, data[n:]
		if s.skip == 0 && s.current != nil {
			found(*s.current)
			s.current = nil
		}
		n = min(headerSize-len(s.header), len(data))
		s.header, data = append(s.header, data[:n]...), data[n:]
		if len(s.header) < headerSize {
			return
		}
		s.current = &http2.FrameHeader{
			Type: http2.FrameType(s.header[3]), Flags: http2.Flags(s.header[4]),
			StreamID: binary.BigEndian.Uint32(s.header[5:]) &^ (1 << 31),
		}
		s.skip, s.header = int(binary.BigEndian.Uint32(s.header)>>8), s.header[:0]
	}
}
