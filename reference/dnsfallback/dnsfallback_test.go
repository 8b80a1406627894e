package dnsfallback_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/reference/dnsfallback"
	"github.com/mcpconform/conform/reference/fault"
)

var outage = &fault.Error{Code: fault.UpstreamError, Message: "The API is down."}

func down() ([]string, error) { return nil, outage }

// anyName gives every name one address.
type anyName struct{}

func (anyName) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
}

func ExampleFallback_Lookup() {
	fallback := dnsfallback.Fallback{Resolver: anyName{}, Timeout: time.Second} // in real use, net.DefaultResolver
	answer, _ := fallback.Lookup(context.Background(), "example.test", down)
	fmt.Println(answer.Addresses, answer.Note)
	// Output: [192.0.2.1] This is a fallback from the local resolver, since the API failed. UPSTREAM_ERROR: The API is down.
}

func TestOnlyAValidNameIsResolved(t *testing.T) {
	fallback := dnsfallback.Fallback{Resolver: anyName{}, Timeout: time.Second}
	longest := strings.Repeat("a.", 126) + "a"
	for name, valid := range map[string]bool{
		"a.test": true, "a.test.": true, "_sip._tcp.a.test": true, longest: true, longest + "a": false,
		"": false, "a..test": false, "-a.test": false, "a.test; true": false, "a.test\n": false, strings.Repeat("a", 64): false,
	} {
		answer, err := fallback.Lookup(t.Context(), name, down)
		assert.Equal(t, valid, answer.Fallback, name)
		assert.Equal(t, valid, err == nil, name)
	}
}

func TestAtAsksTheGivenServer(t *testing.T) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = socket.Close() }()
	go func() {
		_ = dns.ActivateAndServe(nil, socket, dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			reply := new(dns.Msg).SetRcode(query, dns.RcodeNameError)
			if query.Question[0].Name == "known.test." {
				record, _ := dns.NewRR("known.test. A 192.0.2.7")
				reply.Rcode, reply.Answer = dns.RcodeSuccess, []dns.RR{record}
			}
			_ = w.WriteMsg(reply)
		}))
	}()
	fallback := dnsfallback.Fallback{Resolver: dnsfallback.At(socket.LocalAddr().String()), Timeout: time.Minute}

	answer, err := fallback.Lookup(t.Context(), "known.test", down)
	require.NoError(t, err)
	assert.Equal(t, []string{"192.0.2.7"}, answer.Addresses)

	_, err = fallback.Lookup(t.Context(), "unknown.test", down)
	assert.ErrorIs(t, err, outage)

	answer, err = fallback.Lookup(t.Context(), "known.test", func() ([]string, error) { return []string{"192.0.2.9"}, nil })
	require.NoError(t, err)
	assert.Equal(t, dnsfallback.Answer{Addresses: []string{"192.0.2.9"}}, answer)
}
