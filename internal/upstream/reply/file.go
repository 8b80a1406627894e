package reply

import (
	"cmp"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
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

func (t *trial) serveFile(r *mockupstream.Request) mockupstream.Reply {
	expires, err := strconv.ParseInt(r.Query.Get(expiresField), 10, 64)
	if err == nil && t.options.now().Unix() > expires {
		return mockupstream.JSON(http.StatusForbidden, `{"error":"The signed URL has expired."}`)
	}
	if upload, isUpload := t.resumableUpload(r); isUpload {
		return upload
	}
	route := history.ParseRoute(r.Route)
	if route.Reads() {
		return file(r.Path)
	}
	if shape, learned := t.learned.Shapes[route]; learned {
		return t.render(config.Reply{Status: shape.Status, Body: shape.Body})
	}
	return mockupstream.JSON(http.StatusCreated, "{}")
}

// fileTypes are the media types of the files that can be made, by extension.
var fileTypes = map[string]string{
	".txt": "text/plain", ".log": "text/plain", ".md": "text/markdown", ".csv": "text/csv", ".pdf": "application/pdf",
	".gz": "application/gzip", ".zip": "application/zip", ".png": "image/png", ".jpg": "image/jpeg", ".gif": "image/gif",
	".mp3": "audio/mpeg", ".wav": "audio/wav",
}

func file(name string) mockupstream.Reply {
	kind := cmp.Or(fileTypes[path.Ext(name)], mime.TypeByExtension(path.Ext(name)), "text/plain")
	return mockupstream.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {kind}}, Body: sample.File(name)}
}

// fileAsked answers a request whose path or Accept header names a kind of file, unless it insists on JSON.
func fileAsked(r *mockupstream.Request) (mockupstream.Reply, bool) {
	accept := strings.ToLower(r.Header.Get("Accept"))
	takesJSON := strings.Contains(accept, "json")
	if fileTypes[path.Ext(r.Path)] != "" && r.Method == http.MethodGet && (!takesJSON || strings.Contains(accept, "*/*")) {
		return file(r.Path), true
	}
	for _, extension := range slices.Sorted(maps.Keys(fileTypes)) {
		if !takesJSON && strings.HasPrefix(accept, fileTypes[extension]) {
			return file("sample" + extension), true
		}
	}
	return mockupstream.Reply{}, false
}
