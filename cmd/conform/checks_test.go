package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChecksPageIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/checks.md")
	require.NoError(t, err)
	var generated strings.Builder
	cmd := newChecksCommand()
	cmd.SetOut(&generated)
	cmd.SetArgs([]string{"--markdown"})
	require.NoError(t, cmd.Execute())
	assert.Equal(t, generated.String(), string(page), "run: go run ./cmd/conform checks --markdown > docs/checks.md")
}
