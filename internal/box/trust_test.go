package box_test

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/mockupstream"
)

// certificates returns a root, and a certificate that it issued.
func certificates(t *testing.T) (root, leaf string) {
	mock, err := mockupstream.Start(mockupstream.Options{})
	require.NoError(t, err)
	defer func() { _ = mock.Close() }()
	conn, err := tls.Dial("tcp", mock.Addr(), &tls.Config{RootCAs: mock.Authority().Pool()})
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	issued := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: conn.ConnectionState().PeerCertificates[0].Raw})
	return string(mock.Authority().PEM()), string(issued)
}

func TestAServerFindsTheAuthorityInEveryBundleAndNowhereElse(t *testing.T) {
	needs.Sandbox(t)
	root, leaf := certificates(t)
	const added = "\nthe authority\n"
	files := map[string]struct{ content, gains string }{
		"cacert.pem":  {"# Roots\n" + strings.Repeat(root, 200), added},
		"any name":    {strings.TrimSpace(root), added},
		"windows.crt": {"\ufeff" + strings.ReplaceAll(root+"\n# The end\n", "\n", "\r\n"), added},
		"chain.pem":   {leaf + root, ""},
		"key.pem":     {strings.ReplaceAll(root, "CERTIFICATE", "EC PRIVATE KEY") + root, ""},
		"roots.py":    {`ROOTS = """` + "\n" + root + `"""` + "\n", ""},
	}
	dir := t.TempDir()
	for name, file := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(file.content), 0o444))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cacerts"), make([]byte, 1000), 0o444))
	b, err := box.Open(t.Context(), box.Sandbox, box.Spec{Dir: dir})
	require.NoError(t, err)
	defer b.Close()
	require.NoError(t, b.Trust(box.Trust{PEM: []byte(added[1:]), JavaStore: []byte("the store")}))

	script := `for name; do cat "$name" "$PWD/$name"; printf '\0'; done; cat cacerts`
	command := []string{needs.Program(t, "sh"), "-c", script, "sh"}
	var want []string
	for name, file := range files {
		command, want = append(command, name), append(want, strings.Repeat(file.content+file.gains, 2))
	}
	process, err := b.Start(command, []string{"PATH=" + os.Getenv("PATH")})
	require.NoError(t, err)
	require.Empty(t, process.BundlesUnseen)
	read, err := io.ReadAll(process.Stdout)
	require.NoError(t, err)
	assert.Equal(t, append(want, "the store"), strings.Split(string(read), "\x00"))

	onHost, err := os.ReadFile(filepath.Join(dir, "cacert.pem"))
	require.NoError(t, err)
	assert.Equal(t, files["cacert.pem"].content, string(onHost))
}
