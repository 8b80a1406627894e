package rig

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/servertime"
)

func (r *Rig) overHTTP() bool { return r.target.Config.Server.URL != "" }

// Ports for ${port} lie below those that systems hand out, so that no other socket takes one before the server does.
const (
	firstPort = 10000
	portCount = 20000
)

var nextPort atomic.Int64

// choosePort settles the port on which a server that we start over HTTP will listen.
func (r *Rig) choosePort() error {
	address := r.target.Config.Server.URL
	fixed := !strings.Contains(address, "${port}")
	switch {
	case address == "" || r.box == nil:
		return nil
	case fixed:
		parsed, err := url.Parse(address)
		if err != nil {
			return err
		}
		r.port, _ = strconv.Atoi(parsed.Port()) // zero for the scheme's own
		if !r.target.Capture.Isolated() && !portIsFree(r.port) {
			return fmt.Errorf("something listens on port %d already, and would be called instead of the server", r.port)
		}
		return nil
	case r.target.Capture.Isolated():
		r.port = firstPort
		return nil
	}
	// Each process starts somewhere else, so that two runs at once keep apart.
	nextPort.CompareAndSwap(0, rand.Int64N(portCount))
	for range portCount {
		if r.port = firstPort + int(nextPort.Add(1)%portCount); portIsFree(r.port) {
			return nil
		}
	}
	return fmt.Errorf("no free port between %d and %d", firstPort, firstPort+portCount)
}

func portIsFree(port int) bool {
	connection, err := net.Dial("tcp", "localhost:"+strconv.Itoa(port))
	if err == nil {
		_ = connection.Close()
	}
	return err != nil
}

func (r *Rig) connect(ctx context.Context, user int, revision string) (*client.Session, error) {
	if !r.overHTTP() {
		return client.Connect(ctx, r.tap, client.Stdio(r.process.Stdin, r.clock.Stream(r.process.Stdout)), revision)
	}
	var transport http.RoundTripper = &http.Transport{DisableKeepAlives: true}
	if r.box != nil {
		transport = boxTransport{r.clock, r.dial}
	}
	transport = callerTransport{rig: r, base: transport, caller: user + 1}
	endpoint := r.expand(r.target.Config.Server.URL)
	session, err := client.Connect(ctx, r.tap, client.HTTP(endpoint, r.headersOf(user), transport), revision)
	if err == nil {
		r.identity.SessionOpened()
	}
	return session, err
}

// headersOf returns the headers of one of the config's users. The first also makes the ordinary calls.
func (r *Rig) headersOf(user int) map[string]string {
	server := r.target.Config.Server
	headers := map[string]string{}
	maps.Copy(headers, server.Headers)
	if user < len(server.Users) {
		maps.Copy(headers, server.Users[user])
	}
	for name, value := range headers {
		headers[name] = r.expand(value)
	}
	return headers
}

// dial reaches a server of ours on its box's loopback, whatever host the URL names.
func (r *Rig) dial(port string) (net.Conn, error) {
	connection, err := r.box.Dial("127.0.0.1:" + port)
	if err != nil {
		return r.box.Dial("[::1]:" + port) // where Node binds "localhost"
	}
	return connection, nil
}

// awaitListener waits until a server that we started over HTTP accepts connections.
func (r *Rig) awaitListener(ctx context.Context) error {
	for {
		connection, err := r.dial(strconv.Itoa(r.port))
		if err == nil {
			return connection.Close()
		}
		if !servertime.TaskIn(ctx).Sleep(ctx, 20*time.Millisecond) {
			return fmt.Errorf("nothing listens on port %d", r.port)
		}
	}
}
