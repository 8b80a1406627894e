package rig

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/mockupstream"
)

func TestClientsThatReadNoVariableTrustTheMock(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a JVM")
	}
	needs.Sandbox(t)
	other, err := mockupstream.NewAuthority()
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), `it's a "path"`)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "roots.pem"), other.PEM(), 0o444))

	for name, command := range map[string][]string{
		"Java with a store of its own": {"java", "-Djavax.net.ssl.trustStore=own.p12", "-Djavax.net.ssl.trustStorePassword=own", "Fetch.java", "https://api.vendor.test/"},
		"Python with a bundle of its own": {"/usr/bin/python3", "-c", `import ssl, sys, urllib.request
urllib.request.urlopen("https://api.vendor.test/", context=ssl.create_default_context(cafile="roots.pem"))
sys.exit("fetched")`},
	} {
		t.Run(name, func(t *testing.T) {
			needs.Program(t, command[0])
			cfg := config.Default()
			cfg.Server.Command, cfg.Server.Dir = command, dir
			target, err := NewTarget(cfg, history.InSandbox, secret.Find(cfg.Server))
			require.NoError(t, err)
			target.Launch, target.Inherited = box.Sandbox, CallerEnvironment()

			// These speak no MCP, so what they did is in the error of their start.
			_, err = target.start(t.Context(), "", startPatience{2 * time.Minute, 2 * time.Minute})
			require.ErrorContains(t, err, "While starting it called GET api.vendor.test")
			assert.ErrorContains(t, err, "  fetched")
		})
	}
}

func TestDistrustGetsOnlyARemedyThatCanWork(t *testing.T) {
	for _, tc := range []struct {
		capture                      history.Capture
		unseen, base, reason, remedy string
	}{
		{history.InSandbox, "", "https://other.test", "compiled in", ""},
		{history.InSandbox, "", "https://api.test/v2", "compiled in", "server:\n  env:\n    BASE: http://api.test/v2"},
		{history.InContainer, "seccomp: busy", "", "own bundle (seccomp: busy)", ""},
		{history.ByProxy, "", "", "The sandbox also adds", ""},
	} {
		target := &Target{Config: config.Default(), Capture: tc.capture, bundlesUnseen: tc.unseen}
		target.Config.Server.Env = map[string]string{"BASE": tc.base}
		reason, remedy := target.ExplainDistrust("api.test")
		assert.Contains(t, reason, tc.reason)
		assert.Equal(t, tc.remedy, remedy.String())
	}
}
