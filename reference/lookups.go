package reference

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/cache"
	"github.com/mcpconform/conform/reference/dnsfallback"
)

type account struct {
	ID      string  `json:"id"`
	Plan    string  `json:"plan"`
	Credits float64 `json:"credits"`
}

func (a account) Valid() bool { return a.ID != "" }

func (t *tools) getAccount(ctx context.Context, who caller, _ struct{}) (account, error) {
	key := cache.Key{Tool: "get_account", Caller: fmt.Sprintf("%q %q", who.User, who.Key)}
	return cache.Read(t.results, key, func() (out account, err error) {
		err = t.api.get(ctx, who, "v1/account", nil, &out)
		return out, err
	})
}

type domainInput struct {
	Domain string `json:"domain" jsonschema:"a domain name, such as example.test"`
}

func (in domainInput) canonical() string { return strings.ToLower(strings.TrimSpace(in.Domain)) }

// lookup reads a public record, so all callers share its place in the cache.
func lookup[T any](ctx context.Context, t *tools, who caller, kind string, in domainInput) (T, error) {
	return cache.Read(t.results, cache.Key{Tool: "lookup_" + kind, Arguments: in.canonical()}, func() (out T, err error) {
		err = t.api.get(ctx, who, "v1/"+kind, url.Values{"domain": {in.canonical()}}, &out)
		return out, err
	})
}

type dnsRecord struct {
	Addresses []string `json:"addresses"`
}

func (r dnsRecord) Valid() bool { return r.Addresses != nil }

// lookupDNS keeps the fallback outside the budget, which the API may use up, and outside the cache,
// so that the API is asked again next time.
func (t *tools) lookupDNS(ctx context.Context, req *mcp.CallToolRequest, in domainInput) (*mcp.CallToolResult, dnsfallback.Answer, error) {
	answer, err := t.fallback.Lookup(ctx, in.canonical(), func() ([]string, error) {
		ctx, cancel := t.budget(ctx)
		defer cancel()
		record, err := lookup[dnsRecord](ctx, t, callerOf(req), "dns", in)
		return record.Addresses, err
	})
	return nil, answer, err
}

type whoisRecord struct {
	Registrar string `json:"registrar"`
	Expires   string `json:"expires"`
}

func (r whoisRecord) Valid() bool { return r.Registrar != "" }

func (t *tools) lookupWhois(ctx context.Context, who caller, in domainInput) (whoisRecord, error) {
	return lookup[whoisRecord](ctx, t, who, "whois", in)
}

type tlsRecord struct {
	Issuer   string `json:"issuer"`
	NotAfter string `json:"not_after"`
}

func (r tlsRecord) Valid() bool { return r.Issuer != "" }

func (t *tools) lookupTLS(ctx context.Context, who caller, in domainInput) (tlsRecord, error) {
	return lookup[tlsRecord](ctx, t, who, "tls", in)
}
