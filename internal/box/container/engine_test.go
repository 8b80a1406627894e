package container_test

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
)

// testEngine returns an engine that was set aside for tests, never one that merely happens to be running.
func testEngine(t *testing.T) *client.Client {
	t.Helper()
	needs.Processes(t)
	if os.Getenv("CONFORM_TEST_ENGINE") != "1" || os.Getenv("DOCKER_HOST") == "" {
		needs.Skip(t, "needs a container engine: run under scripts/with-podman.sh, or set DOCKER_HOST and CONFORM_TEST_ENGINE=1")
	}
	engine, err := client.New(client.WithHostFromEnv())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, engine.Close()) })
	return engine
}

func buildStatic(t *testing.T, pkg string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	program, err := os.ReadFile(path)
	require.NoError(t, err)
	return program
}

// buildImage makes an image FROM scratch of the files, with further lines of a Dockerfile.
func buildImage(t *testing.T, engine *client.Client, files map[string][]byte, lines ...string) string {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	add := func(name string, content []byte) {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := writer.Write(content)
		require.NoError(t, err)
	}
	add("Dockerfile", []byte("FROM scratch\nCOPY root/ /\n"+strings.Join(lines, "\n")+"\n"))
	for path, content := range files {
		add("root"+path, content)
	}
	require.NoError(t, writer.Close())

	name := "localhost/conform-test:" + strings.NewReplacer("/", "-", "'", "").Replace(t.Name())
	result, err := engine.ImageBuild(t.Context(), &archive, client.ImageBuildOptions{Tags: []string{name}, Remove: true, NetworkMode: "none"})
	require.NoError(t, err)
	log, err := io.ReadAll(result.Body)
	require.NoError(t, err)
	require.NoError(t, result.Body.Close())
	// Without the image, Open would try to pull it.
	_, err = engine.ImageInspect(t.Context(), name)
	require.NoError(t, err, "%s", log)
	t.Cleanup(func() {
		_, err := engine.ImageRemove(context.Background(), name, client.ImageRemoveOptions{PruneChildren: true})
		require.NoError(t, err)
	})
	return name
}

// leftovers lists the containers and files of the runs that used a temporary directory.
func leftovers(t require.TestingT, engine *client.Client, tempDir string) []string {
	ctx := context.Background()
	var left []string
	containers, err := engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", "conform.run")})
	require.NoError(t, err)
	for _, found := range containers.Items {
		if strings.HasPrefix(found.Labels["conform.run"], tempDir) {
			left = append(left, "container "+found.ID)
		}
	}
	files, err := os.ReadDir(tempDir)
	require.NoError(t, err)
	for _, file := range files {
		left = append(left, "file "+file.Name())
	}
	return left
}
