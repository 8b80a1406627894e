package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/servertime"
	"github.com/mcpconform/conform/internal/wait"
)

const (
	// defaultRetry is the wait before a closed stream is opened again, if the server named none.
	defaultRetry = time.Second
	// listenPatience bounds the wait for the headers of the GET stream, which a server may hold back until it writes.
	listenPatience = 500 * time.Millisecond
	// overtaking is how long a response is held back, so that earlier messages on the GET stream are read first. The
	// two connections have no common order, and progress that seems to follow its result would fail a check.
	overtaking = 25 * time.Millisecond
)

var errLimit = errors.New("the server exceeded a limit on what it may send")

// stream is the position in a stream of server-sent events. It lasts across reconnections.
type stream struct {
	lastID string
	retry  time.Duration
}

func isStream(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return kind == "text/event-stream"
}

// readResponseStream reads the stream of an exchange, and resumes it for as long as it closes before the response.
func (c *httpConnection) readResponseStream(ctx context.Context, x *exchange, session string, body io.ReadCloser) error {
	s := &stream{retry: defaultRetry}
	err := c.read(s, body)
	_ = body.Close() // an open connection that nobody reads would keep the clock still
	for err == nil && !x.isOver() {
		if s.lastID == "" || c.wire.terms().stateless() {
			return errors.New("the response stream ended before the response")
		}
		if !servertime.TaskIn(ctx).Sleep(ctx, s.retry) {
			return ctx.Err()
		}
		if err = c.resume(ctx, s, session, func() {}); err != nil {
			err = fmt.Errorf("the response stream ended before the response, and could not be resumed: %w", err)
		}
	}
	return err
}

// listen keeps the session's GET stream open in the background, for as long as the server offers it.
func (c *httpConnection) listen(ctx context.Context, session string) {
	waiting, stopWaiting := context.WithTimeout(ctx, listenPatience)
	defer stopWaiting()
	c.listeners.Add(1)
	life, endTask := c.wire.withTask(c.life)
	go func() {
		defer endTask()
		defer stopWaiting()
		defer c.listeners.Add(-1)
		s := &stream{retry: defaultRetry}
		for c.resume(life, s, session, stopWaiting) == nil && servertime.TaskIn(life).Sleep(life, s.retry) && *c.session.Load() == session {
		}
	}()
	<-waiting.Done()
}

// resume reads a stream from where it had got to, until the server closes it.
func (c *httpConnection) resume(ctx context.Context, s *stream, session string, opened func()) error {
	header := http.Header{"Accept": {"text/event-stream"}}
	if s.lastID != "" {
		header.Set("Last-Event-ID", s.lastID)
	}
	response, err := c.do(ctx, http.MethodGet, session, header, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK || !isStream(response) {
		return fmt.Errorf("HTTP %s", response.Status)
	}
	opened()
	return c.read(s, response.Body)
}

// read records events until the connection closes or breaks. It fails only if a limit was passed.
func (c *httpConnection) read(s *stream, body io.Reader) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxFrameBytes)
	var data []byte
	for id := s.lastID; len(data) <= MaxFrameBytes && lines.Scan(); {
		field, value, _ := bytes.Cut(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), []byte(":"))
		switch string(field) {
		case "data":
			data = append(append(data, value...), '\n')
		case "id":
			id = strings.TrimPrefix(string(value), " ")
		case "retry":
			if ms, err := strconv.ParseUint(strings.TrimSpace(string(value)), 10, 31); err == nil {
				s.retry = max(time.Duration(ms)*time.Millisecond, minPause)
			}
		}
		if len(lines.Bytes()) == 0 { // an event counts, and moves the stream on, only once it is whole
			if !c.received(data) {
				return errLimit
			}
			s.lastID, data = id, nil
		}
	}
	if len(data) > MaxFrameBytes || errors.Is(lines.Err(), bufio.ErrTooLong) {
		c.wire.tap.frameTooLong()
		return errLimit
	}
	return nil
}

func (c *httpConnection) received(data []byte) bool {
	if c.listeners.Load() > 0 {
		if m := loosely[message](data); m.ID != nil && m.Method == "" {
			wait.For(c.life, overtaking)
		}
	}
	return c.wire.received(data, c.deliver)
}
