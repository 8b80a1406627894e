package box

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"
)

// Trust is a certificate authority, in the forms in which clients keep theirs.
type Trust struct {
	PEM []byte
	// JavaStore is a key store that holds the authority, with the password of the JDK's own.
	JavaStore []byte
}

// Trust adds the authority to every CA bundle that later processes open. They get a modified copy, and no file changes.
// If the kernel cannot intercept their opens, they read the original files.
func (b *Box) Trust(trust Trust) error {
	_, _, err := b.ask(request{Op: opTrust, Trust: &trust})
	return err
}

// A file outside these sizes is not a bundle: one certificate is larger, and all public roots together are far smaller.
const minBundle, maxBundle = 256, 16 << 20

const endOfCertificate = "-----END CERTIFICATE-----"

// onlyComments matches what may follow a bundle's last certificate. It rules out source code that quotes a certificate.
var onlyComments = regexp.MustCompile(`^(\s|#.*)*$`)

// copyOf returns what the server should read in place of a file, or nil for the file itself.
// It runs for every file that the server opens, so it looks at the end of one before it reads it all.
func (t *Trust) copyOf(path string) []byte {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFREG || info.Size < minBundle || info.Size > maxBundle {
		return nil
	}
	if endsAsBundle(path, info.Size) {
		content, err := os.ReadFile(path)
		if err != nil || !holdsRoots(content) {
			return nil
		}
		return slices.Concat(content, []byte("\n"), t.PEM)
	}
	if filepath.Base(path) == "cacerts" { // the JDK's store, for code that loads it by itself
		return t.JavaStore
	}
	return nil
}

func endsAsBundle(path string, size int64) bool {
	file, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(file) }()
	var tail [2048]byte
	n, err := unix.Pread(file, tail[:], max(0, size-int64(len(tail))))
	if err != nil {
		return false
	}
	end := bytes.LastIndex(tail[:n], []byte(endOfCertificate))
	return end >= 0 && onlyComments.Match(tail[end+len(endOfCertificate):n])
}

// holdsRoots tells a CA bundle from the server's own certificate file, which holds a key or starts with a leaf
// certificate.
func holdsRoots(content []byte) bool {
	first, _ := pem.Decode(bytes.TrimPrefix(content, []byte("\ufeff")))
	if first == nil || bytes.Contains(content, []byte("PRIVATE KEY-----")) {
		return false
	}
	certificate, err := x509.ParseCertificate(first.Bytes)
	// Go refuses a few old roots that others accept.
	return err != nil || certificate.IsCA || bytes.Equal(certificate.RawIssuer, certificate.RawSubject)
}
