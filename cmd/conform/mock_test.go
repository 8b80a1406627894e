package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mockConfig = `
server:
  env: {BOT_TOKEN: dummy-bot-credential}
upstream:
  error_body: {vendor: says no}
  ignore: [/events]
  stubs:
    - {route: POST /jobs, status: 201, body: {id: j1}}
tools:
  transcode:
    job: {poll: GET /jobs/*, done: {state: done}, failed: {state: broken}}
`

type runningMock struct {
	*testing.T
	url    string
	client *http.Client
	log    *bufio.Scanner
}

func startMock(t *testing.T, args ...string) runningMock {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("conform.yaml", []byte(mockConfig), 0o644))
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	command := newMockCommand()
	command.SetArgs(append([]string{}, args...))
	command.SetOut(writer)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		assert.NoError(t, command.ExecuteContext(ctx))
		assert.NoError(t, writer.Close())
	}()
	t.Cleanup(func() {
		stop()
		<-ended
		assert.NoError(t, reader.Close())
		assert.NoFileExists(t, "ca.pem")
	})
	m := runningMock{T: t, log: bufio.NewScanner(reader), client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	m.url = strings.TrimPrefix(m.line(), "Serving at ")
	m.line()
	return m
}

func (m runningMock) line() string {
	require.True(m, m.log.Scan())
	return m.log.Text()
}

// expect sends a request, and compares the reply's body and the line of the log.
func (m runningMock) expect(request, wantBody, wantLog string) {
	m.Helper()
	method, path, _ := strings.Cut(request, " ")
	sent, err := http.NewRequest(method, m.url+path, nil)
	require.NoError(m, err)
	if response, err := m.client.Do(sent); wantBody == "reset" {
		require.ErrorIs(m, err, syscall.ECONNRESET)
	} else {
		require.NoError(m, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(m, errors.Join(err, response.Body.Close()))
		assert.Contains(m, string(body), wantBody)
	}
	assert.Equal(m, wantLog, m.line()[len("00:00:00.000  "):])
}

func TestMockResetsTheFirstWriteAfterItsCommit(t *testing.T) {
	m := startMock(t, "--scenario", "reset-after-commit")
	m.expect("GET /botdummy-bot-credential/%1b?a=b", "{", "GET 127.0.0.1/bot<secret:BOT_TOKEN>/\\x1b  200")
	m.expect("POST /events", "{", "POST 127.0.0.1/events  200  [committed]")
	m.expect("POST /jobs", "reset", "POST 127.0.0.1/jobs  FAULT connection reset  [committed]")
	m.expect("POST /jobs", `"j1"`, "POST 127.0.0.1/jobs  201  [committed]")
}

func TestMockAimsAtARouteAndSendsTheVendorsError(t *testing.T) {
	m := startMock(t, "--scenario", "503-forever", "--route", "GET /jobs/*")
	m.expect("POST /jobs", `"j1"`, "POST 127.0.0.1/jobs  201  [committed]")
	for range 2 {
		m.expect("GET /jobs/1", `{"vendor":"says no"}`, "GET 127.0.0.1/jobs/{id}  FAULT 503")
	}
}

func TestMockPlaysAToolsJob(t *testing.T) {
	startMock(t, "--scenario", "job-failed", "--tool", "transcode").expect("GET /jobs/1", `"broken"`, "GET 127.0.0.1/jobs/{id}  200")
}

func TestMockRefuses(t *testing.T) {
	m := startMock(t, "--scenario", "refused")
	_, err := net.Dial("tcp", strings.TrimPrefix(m.url, "http://"))
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
}

func TestMockIsAnHTTPSProxy(t *testing.T) {
	m := startMock(t, "--ca-file", "ca.pem")
	pem, err := os.ReadFile("ca.pem")
	require.NoError(t, err)
	trusted := x509.NewCertPool()
	require.True(t, trusted.AppendCertsFromPEM(pem))
	proxy, err := url.Parse(m.url)
	require.NoError(t, err)
	m.url, m.client.Transport = "https://api.example.test", &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: trusted}}
	m.expect("POST /jobs", `"j1"`, "POST api.example.test/jobs  201  [committed]")
}
