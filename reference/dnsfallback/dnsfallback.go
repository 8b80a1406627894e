// Package dnsfallback answers a DNS lookup locally when the API cannot. It uses a resolver in the process:
// passing a model's text to dig or nslookup through a shell would let it run commands.
package dnsfallback

import (
	"context"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/mcpconform/conform/reference/fault"
)

const maxNameLength = 253

var label = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?$`)

// Resolver is the part of [net.Resolver] that is used.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// At returns Go's resolver, asking the DNS server at host:port and no other.
func At(address string) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
}

// Answer holds the IPv4 addresses of a name.
type Answer struct {
	Addresses []string `json:"addresses"`
	// Fallback says that the local resolver answered, and Note why.
	Fallback bool   `json:"fallback,omitempty"`
	Note     string `json:"note,omitempty"`
}

// Fallback resolves names locally. With a nil Resolver it never does.
type Fallback struct {
	Resolver Resolver
	// Timeout limits the local lookup.
	Timeout time.Duration
}

// Lookup calls upstream, and if that fails, asks the resolver. If the name is not valid, or the resolver fails too,
// the error is the upstream's.
func (f Fallback) Lookup(ctx context.Context, name string, upstream func() ([]string, error)) (Answer, error) {
	addresses, err := upstream()
	if err == nil {
		return Answer{Addresses: addresses}, nil
	}
	if f.Resolver == nil || ctx.Err() != nil || !valid(name) {
		return Answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	// The final dot keeps the resolver from trying this machine's search domains.
	found, localErr := f.Resolver.LookupNetIP(ctx, "ip4", strings.TrimSuffix(name, ".")+".")
	if localErr != nil {
		return Answer{}, err
	}
	answer := Answer{
		Fallback: true,
		Note:     "This is a fallback from the local resolver, since the API failed. " + fault.From(err).Error(),
	}
	for _, address := range found {
		answer.Addresses = append(answer.Addresses, address.Unmap().String())
	}
	return answer, nil
}

func valid(name string) bool {
	name = strings.TrimSuffix(name, ".")
	if len(name) > maxNameLength {
		return false
	}
	for part := range strings.SplitSeq(name, ".") {
		if !label.MatchString(part) {
			return false
		}
	}
	return true
}
