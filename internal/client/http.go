package client

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// HTTP talks Streamable HTTP to url through base, adding headers to each request.
func HTTP(url string, headers map[string]string, base http.RoundTripper) Transport {
	return func(w *wire) mcp.Transport {
		return &mcp.StreamableClientTransport{
			Endpoint:   url,
			MaxRetries: -1,
			// A server may hold back the headers of that stream, and the SDK waits for them.
			DisableStandaloneSSE: true,
			HTTPClient: &http.Client{
				Transport: &httpTap{wire: w, headers: headers, base: base},
				// A redirect would carry the headers to a host that the user did not name.
				CheckRedirect: func(next *http.Request, via []*http.Request) error {
					if next.URL.Host != via[0].URL.Host || len(via) > 3 {
						return fmt.Errorf("refusing a redirect to %s", next.URL.Redacted())
					}
					return nil
				},
			},
		}
	}
}

type httpTap struct {
	wire    *wire
	headers map[string]string
	base    http.RoundTripper
}

func (t *httpTap) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range t.headers {
		r.Header.Set(name, value)
	}
	var request *Request
	if r.Body != nil {
		body, err := io.ReadAll(r.Body)
		if err = errors.Join(err, r.Body.Close()); err != nil {
			return nil, err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		request = t.wire.sent(r.Context(), body)
	}
	response, err := t.base.RoundTrip(r)
	if err != nil || request == nil || response.StatusCode/100 == 3 {
		return response, err
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind == "text/event-stream" {
		events, toSDK := io.Pipe()
		go t.readEvents(response.Body, toSDK)
		response.Body = events
		return response, nil
	}
	return response, t.readWhole(response, request)
}

// readWhole takes a JSON response. An HTTP error without one is a failure of the request.
func (t *httpTap) readWhole(response *http.Response, request *Request) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxFrameBytes+1))
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return err
	}
	if len(body) > MaxFrameBytes {
		t.wire.tap.frameTooLong()
		return bufio.ErrTooLong
	}
	var forSDK []byte
	keep := func(data []byte) { forSDK = data }
	t.wire.received(body, keep)
	if !request.Answered() {
		text, _ := json.Marshal(fmt.Sprintf("HTTP %s: %.2000s", response.Status, body)) // a string always encodes
		forSDK = fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":%s}}`, request.ID(), text)
		t.wire.tap.update(func() { request.fail("HTTP " + t.wire.tap.secrets.Mask(response.Status)) })
	}
	// The SDK ends the whole session on most HTTP errors.
	response.StatusCode, response.ContentLength = http.StatusOK, int64(len(forSDK))
	response.Header.Set("Content-Type", "application/json")
	response.Body = io.NopCloser(bytes.NewReader(forSDK))
	return nil
}

// readEvents reads on after the SDK has its response, since what follows a response is judged too.
func (t *httpTap) readEvents(stream io.ReadCloser, toSDK *io.PipeWriter) {
	defer func() { _, _ = stream.Close(), toSDK.Close() }()
	deliver := func(data []byte) {
		_, _ = fmt.Fprintf(toSDK, "data: %s\n\n", bytes.ReplaceAll(data, []byte("\n"), nil)) // the SDK may have left
	}
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, MaxFrameBytes)
	var event []byte
	for len(event) <= MaxFrameBytes && lines.Scan() {
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			event = append(append(event, data...), '\n')
		} else if len(lines.Bytes()) == 0 {
			if !t.wire.received(event, deliver) {
				return
			}
			event = nil
		}
	}
	if len(event) > MaxFrameBytes || errors.Is(lines.Err(), bufio.ErrTooLong) {
		t.wire.tap.frameTooLong()
	}
}
