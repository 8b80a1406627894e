package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
)

func TestMisbehavingServersGetAVerdictOrAClearError(t *testing.T) {
	for _, tc := range []struct {
		mode  string
		code  int
		says  string
		fails string
	}{
		{"endless-line", 2, "limit of 16 MiB", ""},
		{"huge-reply", 2, "limit of 16 MiB", ""},
		{"stdout-flood", 1, "limit of 5000 frames", "server.stdout"},
		{"stderr-flood", 2, "limit of 64 MiB", ""},
		{"not-utf8", 1, "UTF-8", "server.stdout"},
		{"endless-progress", 2, "no result", ""},
		{"endless-pages", 2, "250 pages", ""},
		{"odd-schemas", 0, "1 of 1", ""},
		{"hot-loop", 1, "more than 10 times", "retry.bounded"},
		{"huge-upload", 0, "1 of 1", ""},
		{"deaf", 1, "did not answer the next request", "server.survives"},
		{"dies", 1, "exit status 3", "server.survives"},
	} {
		t.Run(tc.mode, func(t *testing.T) {
			t.Parallel()
			timeout := "60s"
			if tc.mode == "endless-progress" {
				timeout = "2s"
			}
			scenario := "503-forever"
			if tc.mode == "deaf" {
				scenario, timeout = "healthy", "15s"
			}
			run := against(t, tc.mode, "--tool", "list_*", "--scenario", scenario, "--call-timeout", timeout,
				"--only", "retry.bounded,server.survives,server.stdout", "--verbose").expect(tc.code).says(tc.says)
			if tc.fails != "" {
				assert.True(t, strings.HasPrefix(run.with(check.Fail)[0], tc.fails), run.with(check.Fail))
			}
		})
	}
}

func TestAClosedStdoutKeepsTheReportAndTheExitCode(t *testing.T) {
	t.Parallel()
	run := against(t, "plain", quickWrites...)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer func() { _ = writer.Close() }()
	run.Stdout, run.Stderr = writer, writer
	assert.Equal(t, duplicate, run.expect(1).with(check.Fail))
}

func TestAnUnwritableOutStopsTheRunAtOnce(t *testing.T) {
	t.Parallel()
	against(t, "plain", "--out", "server.py/below-a-file").expect(2).says("cannot be written")
}
