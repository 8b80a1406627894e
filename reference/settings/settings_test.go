package settings_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/reference/settings"
)

func ExampleParse() {
	s, err := settings.Parse([]byte("format: 1\nretry:\n  repeatable: {attempts: 6}\n"))
	fmt.Println(s.Retry.Repeatable.Attempts, s.Retry.Repeatable.First, err)
	// Output: 6 1s <nil>
}

func TestAFileChangesOnlyWhatItNames(t *testing.T) {
	want := settings.Defaults()
	want.Poll.Every, want.Cache.ToolTTL["lookup_dns"], want.MaxPages = 500*time.Millisecond, 0, 3
	for _, file := range []string{
		"\uFEFFformat: 1\r\npoll:\r\n  every: 500ms\r\ncache: {toolTTL: {lookup_dns: 0s}}\r\nmaxPages: 3\r\n",
		`{"format": 1, "poll": {"every": "500ms"}, "cache": {"toolTTL": {"lookup_dns": "0s"}}, "maxPages": 3}`,
		`{"format": "1", "poll": {"every": "500ms"}, "cache": {"toolTTL": {"lookup_dns": "0s"}}, "maxPages": "3"}`,
	} {
		got, err := settings.Parse([]byte(file))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestABadFileNamesItsProblem(t *testing.T) {
	for file, want := range map[string]string{
		"":                                          "format: 1",
		"format: 2\nnovel: true":                    "format: 1",
		"format: 1\nretyr: {}":                      `line 2: unknown field "retyr"`,
		"format: 1\npoll: {evry: 1s}":               `line 2: unknown field "evry"`,
		"format: 1\npoll: {every: 3}":               `line 2: invalid duration "3"; write it with a unit`,
		"format: 1\npoll: {every: x}":               `line 2: invalid duration "x"`,
		"format: 1\npoll: {every: []}":              "line 2: expected a duration",
		"format: 1\nmaxPages: many":                 "line 2: expected a number",
		"format: one":                               "line 1: expected a number",
		"format: 1\npoll: [1]":                      `line 2: expected "name: value" lines`,
		"format: 1\npoll: {every: 0s}":              "poll.every must be above zero",
		"format: 1\nretry: {unkeyed: {jitter: 20}}": "retry.unkeyed.jitter must be from 0 to 1",
		"format: 1\nretry: {unkeyed: {first: 9s}}":  "retry.unkeyed.max must be at least retry.unkeyed.first",
	} {
		_, err := settings.Parse([]byte(file))
		assert.ErrorContains(t, err, want, file)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"format: 1", "format: 1\ncache: {toolTTL: }", "format: 1\nretry:\n", "format: 1\npoll: [1]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := settings.Parse(data); err == nil {
			require.NoError(t, s.Validate())
		}
	})
}
