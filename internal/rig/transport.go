package rig

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/mcpconform/conform/internal/servertime"
)

// boxTransport sends each request to a server of ours on a connection of its own. net/http's transport writes and reads
// on goroutines of its own, so the clock could not tell when a request is all sent.
type boxTransport struct {
	clock *servertime.Clock
	dial  func(port string) (net.Conn, error)
}

func (t boxTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	dialed, err := t.dial(portOf(request.URL))
	if err != nil {
		return nil, err
	}
	connection := t.clock.Conn(dialed).(*servertime.Conn)
	stop := context.AfterFunc(ctx, func() { _ = connection.Close() })
	end := func() error { stop(); return connection.Close() }
	servertime.TaskIn(ctx).WaitFor(func() bool { return connection.Closed() || ctx.Err() != nil })

	request = request.Clone(ctx)
	request.Close = true
	var plain net.Conn = connection
	if request.URL.Scheme == "https" {
		plain = tls.Client(connection, &tls.Config{ServerName: request.URL.Hostname()})
	}
	_ = request.Write(plain) // a server may answer without reading it all, and otherwise the read fails too
	reader := bufio.NewReader(plain)
	response, err := http.ReadResponse(reader, request)
	for err == nil && response.StatusCode < http.StatusOK {
		response, err = http.ReadResponse(reader, request)
	}
	if err != nil {
		_ = end()
		return nil, err
	}
	response.Body = closingBody{response.Body, end}
	return response, nil
}

// closingBody closes its connection without reading on. The reader closes it only once it has recorded what it read.
type closingBody struct {
	io.Reader
	end func() error
}

func (b closingBody) Close() error { return b.end() }

func portOf(address *url.URL) string { return cmp.Or(address.Port(), address.Scheme) }
