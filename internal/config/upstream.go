package config

import (
	"errors"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

const highestPort = 65535

func (n node) upstream() Upstream {
	var upstream Upstream
	n.read(fields{
		"listen":         func(n node) { upstream.Listen = n.listen() },
		"ports":          setList(&upstream.Ports, between(1, highestPort)),
		"openapi":        func(n node) { upstream.OpenAPI = n.existingPath(false) },
		"har":            func(n node) { upstream.HAR = n.existingPath(false) },
		"error_body":     set(&upstream.ErrorBody, node.fixedBody),
		"throttle":       set(&upstream.Throttle, node.throttle),
		"ignore":         setList(&upstream.Ignore, node.route),
		"token_endpoint": set(&upstream.TokenEndpoint, node.route),
		"stubs":          setList(&upstream.Stubs, node.stub),
	})
	return upstream
}

func (n node) throttle() *history.Throttle {
	throttle := history.Throttle{Status: http.StatusTooManyRequests}
	n.read(fields{
		"status":  set(&throttle.Status, between(200, 599)),
		"headers": set(&throttle.Headers, node.faultHeaders),
		"body":    set(&throttle.Body, node.faultBody),
	})
	return &throttle
}

func (n node) listen() string {
	text, ok := n.scalar()
	address, err := ParseListen(text)
	if ok && err != nil {
		n.fail("%v", err)
	}
	return address
}

// ParseListen reads Upstream.Listen. Where the host is left out it is loopback, not every interface.
func ParseListen(address string) (string, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errors.New("expected an address such as 127.0.0.1:8099, or a port")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

var queryString = regexp.MustCompile(`\?[^/]*=`)

func (n node) route() string {
	text, ok := n.scalar()
	switch {
	case ok && strings.TrimSpace(text) == "":
		n.fail("expected a route such as GET api.example.test/jobs/*")
	case queryString.MatchString(text):
		n.fail("a route has no query string; leave out the ? and what follows it")
	}
	return text
}

func (r *Reply) fields() fields {
	return fields{
		"status":  set(&r.Status, between(200, 599)),
		"headers": set(&r.Headers, pairs(CheckHeader)),
		"body":    set(&r.Body, node.body),
	}
}

func (n node) reply() Reply {
	var reply Reply
	n.read(reply.fields())
	return reply
}

func (n node) stub() Stub {
	var stub Stub
	var only Reply
	known := only.fields()
	known["route"] = set(&stub.Route, node.route)
	known["startup"] = set(&stub.Startup, node.boolean)
	known["replies"] = setList(&stub.Replies, node.reply)
	if n.read(known) && stub.Route == "" {
		n.fail("a stub needs a route, such as route: GET api.example.test/jobs/*")
	}
	if len(stub.Replies) == 0 {
		stub.Replies = []Reply{only}
	} else if only.Status != 0 || only.Headers != nil || only.Body != nil {
		n.fail("give either replies, or status, headers and body, but not both")
	}
	return stub
}
