package invocation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheContainerSeesWholeProjectsAndNotTheHome(t *testing.T) {
	home := t.TempDir()
	for _, file := range []string{".git/HEAD", "repo/.git/HEAD", "repo/apps/a/package.json", "server/package.json"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, file)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(home, file), nil, 0o644))
	}
	run := Invocation{Dir: home + "/repo/apps/a", Paths: []string{
		home + "/repo/report", home + "/server/dist/index.js", home + "/.client.json", home + "/repo-reports", "/",
	}}
	want := []string{home + "/.client.json", home + "/repo", home + "/repo-reports", home + "/server"}
	assert.Equal(t, want, run.mounts(home))
}

func TestAnOrdinaryUserGetsNoCapability(t *testing.T) {
	run := Invocation{Dir: "/a:b", Args: []string{"run", "--", "x"}, Variables: []string{"TOKEN", "HOME", "TOKEN"}}
	for engine, identity := range map[string]string{"docker": "--user=501:20", "podman": "--userns=keep-id"} {
		words := run.command(host{engine: engine, user: 501, group: 20})
		assert.Subset(t, words, []string{identity, "--cap-drop=ALL", "--security-opt=no-new-privileges"})
		command := strings.Join(words, " ")
		assert.NotRegexp(t, "--cap-add|--privileged|HOME", command)
		_, end, _ := strings.Cut(command, " -e ")
		assert.Equal(t, `TOKEN --mount type=bind,"source=/a:b","target=/a:b" -w /a:b localhost/mcpconform run -- x`, end)
	}
}
