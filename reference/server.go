// Package reference is an MCP server that stays correct when the API behind it misbehaves. Its tools wrap a
// made-up media API. Each pattern that it uses is a package beneath this one, which any Go server can import.
package reference

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/cache"
	"github.com/mcpconform/conform/reference/dnsfallback"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/observe"
	"github.com/mcpconform/conform/reference/progress"
	"github.com/mcpconform/conform/reference/retry"
	"github.com/mcpconform/conform/reference/settings"
	"github.com/mcpconform/conform/reference/signedurl"
)

// KeyHeader is where a caller over HTTP may put its own key to the media API, to act as itself and not as the server.
// It is not Authorization, since MCP forbids passing on a token that was issued for the MCP server.
const KeyHeader = "X-Media-Api-Key"

// Options connect the server to its surroundings. Only BaseURL is required.
type Options struct {
	// BaseURL is where the media API is.
	BaseURL string
	// AccessToken is the server's first token. With a ClientSecret it gets further ones, by OAuth client credentials.
	AccessToken, ClientSecret string
	// Transport sends every request to the API. If nil, it is [http.DefaultTransport], which obeys HTTPS_PROXY.
	Transport http.RoundTripper
	// Resolver answers lookup_dns when the API fails. If nil, there is no fallback.
	Resolver dnsfallback.Resolver
	// Logger gets a record of each retry, fault and progress notification. If nil, it is [slog.Default].
	Logger *slog.Logger
	Hooks  observe.Hooks
}

// New returns the server, ready to run on [Stdio] or to be given to [Handler].
func New(s settings.Settings, o Options) (*mcp.Server, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	base, err := url.Parse(o.BaseURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the base URL of the media API must start with http:// or https:// and name a host")
	}
	results, err := cache.New(s.Cache)
	if err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	links, err := signedurl.New[resultKey, resultLink](s.SignedURLs)
	if err != nil {
		return nil, fmt.Errorf("signed URLs: %w", err)
	}
	hooks := o.Hooks.Logged(cmp.Or(o.Logger, slog.Default()))
	web := &http.Client{Transport: o.Transport, CheckRedirect: retry.CheckRedirect}
	client := &retry.Client{Settings: s.Retry, HTTP: web, OnRetry: hooks.Retry}
	t := &tools{
		api: newAPI(base, client, o.AccessToken, o.ClientSecret), settings: s, results: results, links: links,
		fallback: dnsfallback.Fallback{Resolver: o.Resolver, Timeout: s.FallbackTimeout},
	}

	server := mcp.NewServer(&mcp.Implementation{Name: "conform-reference", Version: "1.0.0"}, nil)
	server.AddReceivingMiddleware(
		markCancelled, fault.LimitSize(cmp.Or(s.MaxResultBytes, settings.Defaults().MaxResultBytes)),
		fault.Middleware(hooks.Fault), progress.Middleware(s.Progress, hooks.Progress),
	)
	t.addTo(server)
	return server, nil
}
