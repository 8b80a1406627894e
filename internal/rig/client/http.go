package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	sessionHeader     = "Mcp-Session-Id"
	methodInitialized = "notifications/initialized"
)

// HTTP talks Streamable HTTP to url through base, adding headers to each request. The SDK's own transport ends
// the whole session on most HTTP errors, and waits for ever on a server that holds back the headers of a stream.
func HTTP(url string, headers map[string]string, base http.RoundTripper) Transport {
	client := &http.Client{
		Transport: base,
		// A redirect would carry the headers to a host that the user did not name.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if next.URL.Host != via[0].URL.Host || len(via) > 3 {
				return fmt.Errorf("refusing a redirect to %s", next.URL.Redacted())
			}
			return nil
		},
	}
	return func(w *wire) mcp.Transport {
		c := &httpConnection{inbox: newInbox(), wire: w, url: url, headers: headers, client: client, renewing: make(chan struct{}, 1)}
		c.session.Store(new(""))
		return c
	}
}

type httpConnection struct {
	inbox
	wire    *wire
	url     string
	headers map[string]string
	client  *http.Client

	// session is the id that the server gave, or empty.
	session atomic.Pointer[string]
	// listeners counts the open streams that belong to no request.
	listeners atomic.Int32

	// initialize is the request that began the session. renewing is a lock that is held while a lost session is
	// replaced, and that guards renewals.
	initialize message
	renewing   chan struct{}
	renewals   int
}

func (c *httpConnection) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *httpConnection) Write(ctx context.Context, m jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		return err
	}
	sent := loosely[message](data)
	x := c.wire.sent(ctx, data)
	defer c.wire.wrote(ctx, x, data)
	ctx, endTask := c.wire.withTask(ctx)
	defer endTask()
	switch {
	case x != nil:
		if x.method == methodInitialize {
			c.initialize = sent
		}
		c.startExchange(ctx, x, data)
	case sent.Method == methodInitialized:
		return c.confirm(ctx)
	case !c.wire.terms().stateless(): // a stateless revision cancels by closing the stream, and sends nothing
		ctx, cancel := context.WithTimeout(ctx, farewellPatience)
		defer cancel()
		_, _ = c.statusOf(ctx, http.MethodPost, *c.session.Load(), data) // an error would end the SDK's session
	}
	return nil
}

func (c *httpConnection) startExchange(ctx context.Context, x *exchange, data []byte) {
	ctx, endTask := c.wire.withTask(ctx)
	go func() {
		defer endTask()
		c.exchange(ctx, x, data)
	}()
}

// exchange sends a request, and keeps reading until ctx ends, because messages after the response are judged too.
func (c *httpConnection) exchange(ctx context.Context, x *exchange, data []byte) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	session := *c.session.Load()
	if x.method == methodInitialize {
		session = ""
	}
	err := c.post(ctx, x, session, data)
	if errors.Is(err, errSessionLost) {
		if err = c.renew(ctx, session); err == nil {
			err = c.post(ctx, x, *c.session.Load(), data) // safe, since the server did not run the first
		}
	}
	if err != nil && ctx.Err() == nil && !x.isOver() {
		x.finish(nil, err.Error())
		// Only the SDK sees this, so that it stops waiting.
		text, _ := json.Marshal(err.Error()) // a string always encodes
		c.deliver(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":%s}}`, x.id, text))
	}
}

// post sends a request and reads the response. Its error says why reading ended, which matters only if no response
// came.
func (c *httpConnection) post(ctx context.Context, x *exchange, session string, data []byte) error {
	response, err := c.do(ctx, http.MethodPost, session, c.metadata(x, data), data)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if x.method == methodInitialize && response.StatusCode/100 == 2 {
		session = response.Header.Get(sessionHeader)
		c.session.Store(&session)
	}
	if isStream(response) && response.StatusCode != http.StatusNotFound {
		return c.readResponseStream(ctx, x, session, response.Body)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxFrameBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("HTTP %s, and its body broke off: %w", response.Status, err)
	case len(body) > MaxFrameBytes:
		c.wire.tap.frameTooLong()
		return bufio.ErrTooLong
	case response.StatusCode == http.StatusNotFound && session != "" && c.isLost(ctx, session, x, body):
		return errSessionLost
	}
	// A refusal of the caller is no MCP message, unless it says that it is one.
	refused := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
	if !refused || bytes.Contains(body, []byte(`"jsonrpc"`)) {
		c.received(body)
	}
	if body = bytes.TrimSpace(body); len(body) == 0 {
		return fmt.Errorf("HTTP %s", response.Status)
	}
	return fmt.Errorf("HTTP %s: %s", response.Status, c.wire.tap.secrets.Keep(string(body), keptOfFrame))
}

// metadata returns the headers that mirror a request, in the revisions that have them.
func (c *httpConnection) metadata(x *exchange, data []byte) http.Header {
	meta := loosely[struct {
		Params struct {
			Meta map[string]json.RawMessage `json:"_meta"`
		}
	}](data).Params.Meta
	revision := loosely[string](meta[mcp.MetaKeyProtocolVersion])
	if revision == "" {
		return nil
	}
	header := http.Header{"Mcp-Protocol-Version": {revision}, "Mcp-Method": {x.method}}
	maps.Copy(header, x.header)
	return header
}

func (c *httpConnection) do(ctx context.Context, method, session string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range map[string]string{sessionHeader: session, "Mcp-Protocol-Version": c.wire.terms().Revision} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, header)
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	return c.client.Do(request)
}

// statusOf sends a message whose response has no body that matters.
func (c *httpConnection) statusOf(ctx context.Context, method, session string, body []byte) (int, error) {
	response, err := c.do(ctx, method, session, nil, body)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// confirm completes the handshake, and opens the GET stream for messages that belong to no request.
func (c *httpConnection) confirm(ctx context.Context) error {
	session := *c.session.Load()
	status, err := c.statusOf(ctx, http.MethodPost, session, fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{}}`, methodInitialized))
	if err != nil || status/100 != 2 {
		return fmt.Errorf("sending %s: %w", methodInitialized, cmp.Or(err, fmt.Errorf("HTTP %d %s", status, http.StatusText(status))))
	}
	c.listen(ctx, session)
	return nil
}

func (c *httpConnection) Close() error {
	c.end()
	if session := *c.session.Swap(new("")); session != "" {
		ctx, cancel := context.WithTimeout(context.Background(), farewellPatience)
		defer cancel()
		_, _ = c.statusOf(ctx, http.MethodDelete, session, nil) // the server may be gone already
	}
	return nil
}
