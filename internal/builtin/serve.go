package builtin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/internal/testkit/flawed"
	"github.com/mcpconform/conform/reference"
	"github.com/mcpconform/conform/reference/bearer"
	"github.com/mcpconform/conform/reference/dnsfallback"
	"github.com/mcpconform/conform/reference/settings"
)

const (
	endpoint      = "/mcp"
	headerTimeout = 10 * time.Second
)

// Server is one way to run the reference as a process.
type Server struct {
	Variant  string
	Settings settings.Settings
	Options  reference.Options
	// DNSServer is the host and port that the DNS fallback asks. If it is empty, there is no fallback.
	DNSServer string
	// Listen is the address for Streamable HTTP, or empty for stdio.
	Listen string
	// Issuer, if it is set, is whose tokens a caller over HTTP needs. Resource is the audience that they must name.
	Issuer, Resource string
}

// FromEnv returns the reference on stdio, with default settings, and with addresses and credentials from the environment.
func FromEnv() Server {
	return Server{
		Variant: flawed.Reference, Settings: settings.Defaults(), DNSServer: os.Getenv("MEDIA_DNS_SERVER"),
		Issuer: os.Getenv("MEDIA_ISSUER"), Resource: os.Getenv("MEDIA_RESOURCE"),
		Options: reference.Options{
			BaseURL:      os.Getenv("MEDIA_API_URL"),
			AccessToken:  os.Getenv("MEDIA_API_TOKEN"),
			ClientSecret: os.Getenv("MEDIA_API_CLIENT_SECRET"),
		},
	}
}

// Serve runs until ctx ends or, on stdio, the client leaves.
func (s Server) Serve(ctx context.Context, log io.Writer) error {
	logger := slog.New(slog.NewTextHandler(log, nil))
	s.Options.Logger = logger
	if s.DNSServer != "" {
		if _, _, err := net.SplitHostPort(s.DNSServer); err != nil {
			return fmt.Errorf("the DNS server must be HOST:PORT: %w", err)
		}
		s.Options.Resolver = dnsfallback.At(s.DNSServer)
	}
	server, err := flawed.New(s.Variant, s.Settings, s.Options)
	if err != nil {
		return err
	}
	if s.Listen == "" {
		err = server.Run(ctx, reference.Stdio())
	} else {
		err = s.serveHTTP(ctx, server, logger)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (s Server) serveHTTP(ctx context.Context, server *mcp.Server, logger *slog.Logger) error {
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	address := "http://" + listener.Addr().String() + endpoint
	mux := http.NewServeMux()
	mux.Handle(endpoint, reference.Handler(server))
	var handler http.Handler = mux
	if s.Issuer != "" {
		options := bearer.Options{Issuer: s.Issuer, Resource: cmp.Or(s.Resource, address), Scopes: []string{"media"}}
		guarded, err := bearer.Protect(mux, options)
		if err != nil {
			return err
		}
		handler = flawed.Guard(s.Variant, mux, guarded)
	}
	logger.Info("listening", "url", address)
	web := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	return web.Serve(listener)
}
