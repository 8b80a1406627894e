package fix

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
)

var update = flag.Bool("update", false, "cut snippets.txtar anew")

// blockStart is an empty line before one that is not indented. In formatted code, each definition begins so.
var blockStart = regexp.MustCompile(`\n\n+(\S)`)

// definition cuts a top-level function, method or class out of its file, with the comment and decorators above it.
// A place with no name is the whole file.
func definition(t *testing.T, place string) string {
	t.Helper()
	file, name, _ := strings.Cut(place, "#")
	source, err := os.ReadFile(filepath.Join("../../..", file))
	require.NoError(t, err)
	if name == "" {
		return string(source)
	}
	declares := regexp.MustCompile(`(?m)^(export )?(async )?(def|class|function|func( \([^)]*\))?) ` + name + `\b`)
	blocks := strings.Split(blockStart.ReplaceAllString(string(source), "\n\x00$1"), "\x00")
	blocks = slices.DeleteFunc(blocks, func(block string) bool { return !declares.MatchString(block) })
	require.Len(t, blocks, 1, "definitions of %s", place)
	return blocks[0]
}

func TestSnippetsAreTheCodeThatIsTested(t *testing.T) {
	all := slices.Collect(maps.Values(clients))
	for _, row := range table {
		assert.Subset(t, check.IDs(), strings.Fields(row.checks))
		for _, places := range row.places {
			all = append(all, places...)
		}
	}
	slices.Sort(all)
	archive := txtar.Archive{Comment: []byte("Made by `go test ./internal/report/fix -update`. Edit the files named below instead.\n")}
	for _, place := range slices.Compact(all) {
		archive.Files = append(archive.Files, txtar.File{Name: place, Data: []byte(definition(t, place))})
	}
	if *update {
		require.NoError(t, os.WriteFile("snippets.txtar", txtar.Format(&archive), 0o644))
		return
	}
	assert.Equal(t, string(txtar.Format(&archive)), string(cut), "run: go test ./internal/report/fix -update")
}

func TestDefinitionsOfOneFileMakeOneSnippet(t *testing.T) {
	if *update {
		t.Skip("this binary holds the old snippets")
	}
	snippets := Snippets("progress.emitted", Python)
	require.Len(t, snippets, 2)
	assert.Regexp(t, `(?s)^@contextlib.asynccontextmanager\nasync def heartbeat.*task.cancel\(\)\n$`, snippets[0].Code)

	snippets = Snippets("retry-after.honored", TypeScript)
	require.Len(t, snippets, 1)
	assert.Regexp(t, `(?s)function retryAfter.*\n}\n\n/\*\*.*function request`, snippets[0].Code)
	assert.Empty(t, Snippets("retry-after.honored", ""))
}
