package suite_test

import (
	"flag"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/reference"
	"github.com/mcpconform/conform/reference/settings"
	"github.com/mcpconform/conform/suite"
)

var configPath = flag.String("config", "", "test the server of this conform.yaml instead of the reference")

func TestConformance(t *testing.T) {
	options := suite.Options{Config: *configPath}
	if *configPath == "" {
		options = optionsFor(t, "reference")
		options.FailOn = "inconclusive"
	}
	suite.Run(t, options)
}

// optionsFor names a variant of the reference as a user would. It needs no sandbox, so its writes need permission.
func optionsFor(t *testing.T, variant string) suite.Options {
	needs.Processes(t)
	env, err := builtin.Variables(variant)
	require.NoError(t, err)
	env["HOST_PROC"] = os.DevNull // see builtin.Config
	return suite.Options{Config: "../internal/builtin/conform.yaml", Env: env, AllowWrites: writingTools(t)}
}

func writingTools(t *testing.T) (names []string) {
	server, err := reference.New(settings.Defaults(), reference.Options{BaseURL: "http://127.0.0.1:1", AccessToken: "dummy"})
	require.NoError(t, err)
	near, far := mcp.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	require.NoError(t, err)
	defer func() { _ = session.Close() }()
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		if tool.Annotations == nil || !tool.Annotations.ReadOnlyHint {
			names = append(names, tool.Name)
		}
	}
	return names
}
