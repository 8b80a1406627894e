package builtin

import (
	"log/slog"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/flawed"
	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference"
	"github.com/mcpconform/conform/reference/settings"
)

func TestTheOfficialTypeScriptClientTakesResultsAndErrors(t *testing.T) {
	if testing.Short() {
		t.Skip("installs the client")
	}
	node, npm, dir := needs.Program(t, "node"), needs.Program(t, "npm"), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/typescript")))
	install := exec.CommandContext(t.Context(), npm, "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = dir
	if output, err := install.CombinedOutput(); err != nil {
		needs.Skip(t, "npm could not install the client: "+string(output))
	}

	api := startAPI(t, func(r *mockupstream.Request) mockupstream.Reply {
		if strings.HasSuffix(r.Path, "/missing") {
			return mockupstream.JSON(404, `{}`)
		}
		return mockupstream.JSON(200, `{"id":"found","status":"done"}`)
	})
	server, err := reference.New(settings.Defaults(), reference.Options{BaseURL: api.URL(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	web := httptest.NewServer(reference.Handler(server))
	defer web.Close()
	self, err := os.Executable()
	require.NoError(t, err)

	for transport, target := range map[string]string{"stdio": self, "http": web.URL} {
		for _, revision := range []string{"2025-11-25", "2026-07-28"} {
			t.Run(transport+"/"+revision, func(t *testing.T) {
				var stderr strings.Builder
				client := exec.CommandContext(t.Context(), node, "client.mjs", revision, target)
				client.Dir, client.Stderr, client.Env = dir, &stderr, environmentFor(api)
				output, err := client.Output()
				require.NoError(t, err, stderr.String())
				assert.Equal(t, revision+" done NOT_FOUND INVALID_ARGUMENTS\n", string(output))
			})
		}
	}
}

func startAPI(t *testing.T, healthy func(*mockupstream.Request) mockupstream.Reply) *mockupstream.Server {
	api, err := mockupstream.Start(mockupstream.Options{Behaviour: mockupstream.Behaviour{Healthy: healthy}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = api.Close() })
	return api
}

// environmentFor makes this test binary serve the reference.
func environmentFor(api *mockupstream.Server) []string {
	return []string{envVariant + "=" + flawed.Reference, "MEDIA_API_URL=" + api.URL()}
}
