package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFixIsPrintedAsCodeInOneLanguage(t *testing.T) {
	var out strings.Builder
	explain := func(language string) error {
		cmd := newChecksCommand()
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		cmd.SetArgs([]string{"retry-after.honored", "--language", language})
		return cmd.Execute()
	}
	require.NoError(t, explain("Python"))
	assert.Contains(t, out.String(), "\nFrom examples/fixes/python/shop.py:\n\n    def retry_after(")
	assert.NotContains(t, out.String(), "Date.parse")
	assert.EqualError(t, explain("rust"), `--language "rust": use go, typescript or python`)
}

func TestTheWholeClientIsPrintedAsItsFile(t *testing.T) {
	printed := func(args ...string) (string, error) {
		var out strings.Builder
		cmd := newChecksCommand()
		cmd.SetOut(&out)
		cmd.SetErr(io.Discard)
		cmd.SetArgs(args)
		err := cmd.Execute()
		return out.String(), err
	}
	for language, file := range map[string]string{"python": "python/shop.py", "typescript": "typescript/shop.ts"} {
		want, err := os.ReadFile("../../examples/fixes/" + file)
		require.NoError(t, err)
		got, err := printed("--client", "--language", language)
		require.NoError(t, err)
		assert.Equal(t, string(want), got)

		got, err = printed("mutation.once", "--language", language)
		require.NoError(t, err)
		assert.Contains(t, got, "conform checks --client --language "+language+"\n")
	}
	for _, args := range [][]string{{"--client"}, {"--client", "--language", "go"}, {"--client", "--language", "python", "fault.code"}} {
		_, err := printed(args...)
		assert.ErrorContains(t, err, "--client takes", args)
	}
}
