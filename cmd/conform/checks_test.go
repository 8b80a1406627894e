package main

import (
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
