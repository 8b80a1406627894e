package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/reference/settings"
)

func newReferenceCommand() *cobra.Command {
	var baseURL, dnsServer, listen, issuer, resource, settingsFile string
	command := &cobra.Command{
		Use:   "reference",
		Short: "Serve the reference server, on stdio or HTTP",
		Long: `Serve the reference: an MCP server that passes every check. Its tools wrap a made-up media API, so it
has no default address. Credentials come from MEDIA_API_TOKEN and MEDIA_API_CLIENT_SECRET. It logs to stderr.`,
		Example: `  conform reference --base-url http://127.0.0.1:8080
  conform reference --base-url http://127.0.0.1:8080 --http 127.0.0.1:3000 --settings settings.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server := builtin.FromEnv()
			server.DNSServer = cmp.Or(dnsServer, server.DNSServer)
			if server.Options.BaseURL = cmp.Or(baseURL, server.Options.BaseURL); server.Options.BaseURL == "" {
				return errors.New("say where the media API is, with --base-url or MEDIA_API_URL; `conform mock` can stand in for it")
			}
			server.Issuer, server.Resource = cmp.Or(issuer, server.Issuer), cmp.Or(resource, server.Resource)
			if listen == "" && issuer != "" {
				return errors.New("--issuer needs --http, since only callers over HTTP send tokens")
			}
			if listen != "" {
				host, port, err := net.SplitHostPort(listen)
				if err != nil {
					return fmt.Errorf("--http must be HOST:PORT or :PORT: %w", err)
				}
				// The server may authenticate nobody, so other machines reach it only if asked for by name.
				server.Listen = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
			}
			if settingsFile != "" {
				data, err := os.ReadFile(settingsFile)
				if err != nil {
					return err
				}
				if server.Settings, err = settings.Parse(data); err != nil {
					return fmt.Errorf("%s: %w", settingsFile, err)
				}
			}
			return server.Serve(cmd.Context(), cmd.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&baseURL, "base-url", "", "`URL` of the media API (default $MEDIA_API_URL)")
	flags.StringVar(&dnsServer, "dns-server", "", "`HOST:PORT` that lookup_dns falls back on (default $MEDIA_DNS_SERVER, or no fallback)")
	flags.StringVar(&listen, "http", "", "serve Streamable HTTP at `HOST:PORT`/mcp instead of stdio; :PORT is on loopback")
	flags.StringVar(&issuer, "issuer", "", "take only OAuth tokens from this `URL` (default $MEDIA_ISSUER, or ask for none)")
	flags.StringVar(&resource, "resource", "", "public `URL` that tokens must name (default $MEDIA_RESOURCE, or the address)")
	flags.StringVar(&settingsFile, "settings", "", "YAML or JSON `FILE` of retries, timeouts and cache lifetimes")
	return command
}
