package mockupstream

import (
	"maps"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"
)

const (
	// splitPause lets a client read one piece before the next arrives.
	splitPause = 25 * time.Millisecond
	maxPieces  = 24
)

// setDate keeps net/http from reading the machine's clock. A reply's own Date stays.
func setDate(w http.ResponseWriter, now time.Time) {
	if w.Header().Get("Date") == "" {
		w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
	}
}

func writeHeader(w http.ResponseWriter, reply Reply) {
	maps.Copy(w.Header(), reply.Header)
	if reply.Chunked {
		w.Header().Del("Content-Length")
	} else {
		w.Header().Set("Content-Length", strconv.Itoa(len(reply.Body)))
	}
	w.WriteHeader(reply.Status)
	if reply.Chunked {
		flush(w, nil) // or net/http would work out the length of a short body
	}
}

// flush ignores errors, since a client may leave at any time.
func flush(w http.ResponseWriter, piece []byte) {
	_, _ = w.Write(piece)
	_ = http.NewResponseController(w).Flush()
}

func writeHalf(w http.ResponseWriter, reply Reply) {
	if len(reply.Body) < 2 {
		reply = JSON(http.StatusOK, "{}") // an empty body cannot be cut
	}
	writeHeader(w, reply)
	flush(w, reply.Body[:len(reply.Body)/2])
}

// pieces divides a body inside its non-ASCII characters, or in half if it has none.
func pieces(body []byte) [][]byte {
	var ends []int
	for i := 1; i < len(body); i++ {
		if utf8.RuneStart(body[i-1]) && !utf8.RuneStart(body[i]) {
			ends = append(ends, i)
		}
	}
	if len(ends) == 0 {
		ends = []int{len(body) / 2}
	}
	var all [][]byte
	start := 0
	for i := 0; i < len(ends); i += 1 + len(ends)/maxPieces {
		all, start = append(all, body[start:ends[i]]), ends[i]
	}
	return append(all, body[start:])
}
