package reply

import (
	"net/http"
	"strconv"

	"github.com/mcpconform/conform/mockupstream"
)

// resumableUpload answers the requests of the tus protocol (https://tus.io/protocols/resumable-upload). The upload
// stays at the URL at which it was created, and a client that resumes it is told how much has arrived.
func (t *trial) resumableUpload(r *mockupstream.Request) (mockupstream.Reply, bool) {
	if r.Header.Get("Tus-Resumable") == "" && r.Header.Get("Upload-Length") == "" {
		return mockupstream.Reply{}, false
	}
	reply := mockupstream.Reply{Status: http.StatusOK, Header: http.Header{"Tus-Resumable": {"1.0.0"}}}
	offset, _ := strconv.Atoi(r.Header.Get("Upload-Offset")) // none means 0
	size, err := strconv.Atoi(r.Header.Get("Content-Length"))
	if err != nil {
		size = len(r.Body)
	}
	reply.Header.Set("Upload-Offset", strconv.Itoa(offset+size))
	switch r.Method {
	case http.MethodPost:
		reply.Status = http.StatusCreated
		t.uploadLength, _ = strconv.Atoi(r.Header.Get("Upload-Length"))
		t.uploaded = size
		reply.Header.Set("Location", r.Path)
	case http.MethodPatch:
		reply.Status, t.uploaded = http.StatusNoContent, offset+size
	case http.MethodHead:
		reply.Header.Set("Upload-Offset", strconv.Itoa(t.uploaded))
		reply.Header.Set("Upload-Length", strconv.Itoa(t.uploadLength))
	}
	return reply, true
}
