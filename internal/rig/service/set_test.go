package service_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/rig/service"
	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/mockupstream"
)

// The test binary is a service too: an API that keeps each POST as a line of a file.
func TestMain(m *testing.M) {
	if port := os.Getenv("SERVICE_PORT"); port != "" {
		panic(http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/die" {
				fmt.Fprintln(os.Stderr, "out of disk")
				os.Exit(3)
			}
			if rows, err := os.OpenFile("rows", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
				_, _ = fmt.Fprintln(rows, r.URL)
			}
			_, _ = fmt.Fprintf(w, "%s as root: %t", r.Host, os.Geteuid() == 0)
		})))
	}
	os.Exit(m.Run())
}

func api(t *testing.T) service.Spec {
	t.Helper()
	needs.Sandbox(t)
	self, err := os.Executable()
	require.NoError(t, err)
	return service.Spec{
		Service: config.Service{
			Name: "api", Host: "*.example.test", Port: 443, HTTP: true, Command: []string{self}, Env: map[string]string{"SERVICE_PORT": "${port}"},
			Setup: []string{"touch", "rows"}, Count: []string{"sh", "-c", "wc -l <rows"},
		},
		Launch: box.SandboxWithoutRoot, Box: box.Spec{Dir: t.TempDir()}, Inherited: map[string]string{"PATH": os.Getenv("PATH")},
	}
}

func TestAnHTTPServiceAnswersBehindTheMocksFaults(t *testing.T) {
	spec := api(t)
	var set service.Set
	defer set.Close()
	require.NoError(t, set.Add(t.Context(), spec, time.Minute, nil))
	mock, err := mockupstream.Start(mockupstream.Options{Behaviour: mockupstream.Behaviour{HandlerFor: set.Handler}})
	require.NoError(t, err)
	defer func() { _ = mock.Close() }()
	post := func(host, path string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, mock.URL()+path, nil)
		require.NoError(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return fmt.Sprint(response.StatusCode, " ", string(body))
	}

	assert.Equal(t, "200 api.example.test as root: false", post("api.example.test", "/"))
	assert.Equal(t, "200 {}", post("other.test", "/"))
	mock.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Status: 503}, {Status: 502, AfterCommit: true}}})
	assert.True(t, strings.HasPrefix(post("api.example.test", "/"), "503"))
	assert.True(t, strings.HasPrefix(post("api.example.test", "/"), "502"))
	effects, err := set.Effects(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2, *effects)
	assert.NoFileExists(t, filepath.Join(spec.Box.Dir, "rows"))
	require.NoError(t, set.Err())

	post("api.example.test", "/die")
	require.Eventually(t, func() bool { return strings.Contains(fmt.Sprint(set.Err()), "out of disk") }, time.Minute, time.Millisecond)
}

func TestAServiceThatDoesNotComeUpIsExplained(t *testing.T) {
	shell := func(script string) []string { return []string{"sh", "-c", script} }
	for want, change := range map[string]func(*service.Spec){
		`cannot run "no-such-program"`:            func(s *service.Spec) { s.Command = []string{"no-such-program"} },
		`(?s)ended \(exit status 4\).*bad config`: func(s *service.Spec) { s.Command = shell("echo bad config >&2; exit 4") },
		`(?s)setup command failed.*syntax error`:  func(s *service.Spec) { s.Setup = shell("echo syntax error; false") },
		`one whole number, not "many`:             func(s *service.Spec) { s.Count = shell("echo many") },
	} {
		spec := api(t)
		change(&spec)
		_, err := service.Start(t.Context(), spec, time.Minute)
		assert.Regexp(t, `^the service "api": .*`+want, fmt.Sprint(err))
	}

	// A listener of the host's on its port is not the service.
	host, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = host.Close() }()
	spec := api(t)
	spec.Command, spec.OwnPort = []string{"cat"}, host.Addr().(*net.TCPAddr).Port
	_, err = service.Start(t.Context(), spec, 50*time.Millisecond)
	assert.ErrorContains(t, err, "did not listen on port")
}
