package container_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	mobycontainer "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/box/container"
	"github.com/mcpconform/conform/mockupstream"
)

type seen struct {
	User                      int
	Dir, Greeting             string
	Args, Interfaces, Reached []string
	Resolver, Roots           string
}

func runProbe(t *testing.T, opened *box.Box, command, env []string) seen {
	t.Helper()
	process, err := opened.Start(command, env)
	require.NoError(t, err)
	var result seen
	require.NoError(t, json.NewDecoder(process.Stdout).Decode(&result))
	for _, stream := range []io.Closer{process.Stdin, process.Stdout, process.Stderr} {
		require.NoError(t, stream.Close())
	}
	return result
}

func TestServerRunsAsItsImageSaysAndReachesOnlyTheBox(t *testing.T) {
	engine := testEngine(t)
	probe := buildStatic(t, "./testdata/probe")
	host := httptest.NewServer(http.NotFoundHandler())
	defer host.Close()
	notLibc := []byte("not this host's libc")
	authority, err := mockupstream.NewAuthority()
	require.NoError(t, err)

	for name, test := range map[string]struct {
		files map[string][]byte
		lines []string
		want  seen
	}{
		"root and no libc": {
			files: map[string][]byte{"/bin/probe": probe},
			lines: []string{`CMD ["probe", "default"]`},
			want:  seen{Dir: "/", Args: []string{"default"}},
		},
		"another user and another libc": {
			files: map[string][]byte{
				"/app/probe": probe, "/etc/passwd": []byte("app:x:1234:1234::/app:/none\n"), "/lib/libc.so.6": notLibc,
				"/lib64/ld-linux-x86-64.so.2": notLibc, "/lib/x86_64-linux-gnu/libc.so.6": notLibc,
			},
			lines: []string{
				"USER app", "WORKDIR /app", "ENV GREETING=hello LD_LIBRARY_PATH=/lib LD_PRELOAD=/lib/libc.so.6", "EXPOSE 8080", "VOLUME /data",
				`ENTRYPOINT ["./probe", "fixed"]`, `CMD ["default"]`,
			},
			want: seen{User: 1234, Dir: "/app", Greeting: "hello", Args: []string{"fixed", "default"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.files["/etc/roots.pem"] = authority.PEM()
			name := buildImage(t, engine, test.files, test.lines...)
			networks, volumes := countShared(t, engine)
			temp := filepath.Join(t.TempDir(), strings.Repeat("long ", 25)+"path")
			require.NoError(t, os.Mkdir(temp, 0o700))
			t.Setenv("TMPDIR", temp)
			image, err := container.Open(t.Context(), name)
			require.NoError(t, err)
			defer image.Close()
			opened, err := box.Open(t.Context(), image.Launch, box.Spec{Dir: image.Dir})
			require.NoError(t, err)
			defer opened.Close()

			require.NoError(t, opened.WriteFile(opened.Scratch+"/file", nil))
			https, err := opened.Listen("127.0.0.1:443")
			require.NoError(t, err)
			defer func() { require.NoError(t, https.Close()) }()
			dns, err := opened.ListenUDP("127.0.0.1:53")
			require.NoError(t, err)
			require.NoError(t, dns.Close())
			refused := make(chan int, 10)
			watch, err := opened.WatchRefusals(nil, func(port int) { refused <- port })
			require.NoError(t, err)
			defer func() { require.NoError(t, watch.Close()) }()

			require.NoError(t, opened.Trust(box.Trust{PEM: []byte("added")}))

			want, addresses := test.want, []string{"127.0.0.1:443", host.Listener.Addr().String()}
			want.Args, want.Reached = append(want.Args, addresses...), addresses[:1]
			want.Interfaces, want.Resolver = []string{"lo"}, "nameserver 127.0.0.1\n"
			want.Roots = string(authority.PEM()) + "\nadded"
			require.Equal(t, want, runProbe(t, opened, append(image.Command(nil), addresses...), image.Env))
			assert.Equal(t, host.Listener.Addr().(*net.TCPAddr).Port, <-refused)
			assert.Equal(t, "given", image.Command([]string{"given"})[len(image.Command([]string{"given"}))-1])
			assert.NotContains(t, image.Command([]string{"given"}), "default")

			opened.Close()
			assert.Len(t, leftovers(t, engine, temp), 1, "only the run's directory outlives a box")
			image.Close()
			assert.Empty(t, leftovers(t, engine, temp))
			networksAfter, volumesAfter := countShared(t, engine)
			assert.Equal(t, []int{networks, volumes}, []int{networksAfter, volumesAfter})
		})
	}
}

func countShared(t *testing.T, engine *client.Client) (networks, volumes int) {
	t.Helper()
	networkList, err := engine.NetworkList(t.Context(), client.NetworkListOptions{})
	require.NoError(t, err)
	volumeList, err := engine.VolumeList(t.Context(), client.VolumeListOptions{})
	require.NoError(t, err)
	return len(networkList.Items), len(volumeList.Items)
}

func TestNothingIsLeftAfterSIGKILL(t *testing.T) {
	engine := testEngine(t)
	if name := os.Getenv("IMAGE_TO_HOLD"); name != "" {
		image, err := container.Open(t.Context(), name)
		require.NoError(t, err)
		defer image.Close()
		opened, err := box.Open(t.Context(), image.Launch, box.Spec{})
		require.NoError(t, err)
		defer opened.Close()
		fmt.Println("holding")
		_, _ = io.ReadAll(os.Stdin)
		return
	}

	name := buildImage(t, engine, map[string][]byte{"/empty": nil})
	temp := t.TempDir()
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "IMAGE_TO_HOLD="+name, "TMPDIR="+temp)
	_, err := victim.StdinPipe()
	require.NoError(t, err)
	stdout, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "holding\n", line)

	// This one stands for a container that was made just before the signal, and never started.
	dirs, err := filepath.Glob(temp + "/*")
	require.NoError(t, err)
	_, err = engine.ContainerCreate(t.Context(), client.ContainerCreateOptions{
		Config:     &mobycontainer.Config{Image: name, Cmd: []string{"/empty"}, Labels: map[string]string{"conform.run": dirs[0]}},
		HostConfig: &mobycontainer.HostConfig{NetworkMode: "none"},
	})
	require.NoError(t, err)
	require.Len(t, leftovers(t, engine, temp), 3)

	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Empty(t, leftovers(t, engine, temp)) }, time.Minute, 100*time.Millisecond)
}

func TestContainerThatCannotStartIsExplainedAndRemoved(t *testing.T) {
	engine := testEngine(t)
	for name, test := range map[string]struct{ line, want string }{
		"unknown user": {line: "USER nobody-here", want: "nobody-here"},
		"broken agent": {line: "ENV GOMEMLIMIT=plenty", want: "malformed GOMEMLIMIT"},
	} {
		t.Run(name, func(t *testing.T) {
			name := buildImage(t, engine, map[string][]byte{"/empty": nil}, test.line)
			temp := t.TempDir()
			t.Setenv("TMPDIR", temp)
			image, err := container.Open(t.Context(), name)
			require.NoError(t, err)
			defer image.Close()
			assert.Empty(t, image.Command(nil))

			_, err = image.Launch(t.Context())
			require.ErrorContains(t, err, test.want)
			assert.Len(t, leftovers(t, engine, temp), 1, "only the run's directory is left")
		})
	}
}

func TestMissingImage(t *testing.T) {
	testEngine(t)
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	registry := httptest.NewServer(http.NotFoundHandler())
	defer registry.Close()
	name := registry.Listener.Addr().String() + "/missing:1"

	_, err := container.Open(t.Context(), name)
	require.ErrorContains(t, err, "the engine has no image "+name+", and pulling it failed")
	_, err = container.Open(t.Context(), "Not An Image")
	require.ErrorContains(t, err, "is not the name of an image")
}

func TestNoEngine(t *testing.T) {
	want := map[string]string{"unix://" + t.TempDir() + "/none.sock": "none.sock", "tcp://127.0.0.1:0": "is not a unix:// socket"}
	for host, cause := range want {
		t.Setenv("DOCKER_HOST", host)
		_, err := container.Open(t.Context(), "localhost/any")
		if runtime.GOOS != "linux" {
			require.ErrorContains(t, err, "needs conform itself to run on Linux")
			continue
		}
		require.ErrorContains(t, err, "needs a container engine")
		require.ErrorContains(t, err, cause)
	}
}
