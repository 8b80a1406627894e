package reply

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/sample"
	"github.com/mcpconform/conform/mockupstream"
)

// SignedURL stands in a body for a fresh URL that expires.
const SignedURL = "${signed_url}"

const (
	// anyHost is the base of URLs where every name leads to the mock.
	anyHost      = "https://files.example.test"
	urlLifetime  = time.Hour
	expiresField = "Expires"
)

func signedURL(base string, serial int, expires time.Time) string {
	return fmt.Sprintf("%s%s%d/sample.txt?%s=%d", base, sample.FilePrefix, serial, expiresField, expires.Unix())
}

// isFilePath leaves out a URL that the server only used as a base, such as an instance's address.
func isFilePath(urlPath string) bool {
	rest, ok := strings.CutPrefix(urlPath, sample.FilePrefix)
	return ok && strings.Count(rest, "/") == 1
}

func serveFile(r *mockupstream.Request) mockupstream.Reply {
	if expires, err := strconv.ParseInt(r.Query.Get(expiresField), 10, 64); err == nil && time.Now().Unix() > expires {
		return mockupstream.JSON(http.StatusForbidden, `{"error":"The signed URL has expired."}`)
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return mockupstream.JSON(http.StatusOK, "{}") // an upload
	}
	kind := cmp.Or(mime.TypeByExtension(path.Ext(r.Path)), "text/plain")
	return mockupstream.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {kind}}, Body: sample.File(r.Path)}
}
