package service

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
)

// forwarder sends a request from the mock on to a service over plain HTTP, keeping its Host. It calls fail if the
// service does not answer.
func forwarder(dial func() (net.Conn, error), fail func(error)) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", "service", r.In.URL.RawQuery
			// Faults and checks read the reply, so it must not be compressed. A signature may cover "identity".
			if !strings.EqualFold(r.In.Header.Get("Accept-Encoding"), "identity") {
				r.Out.Header.Del("Accept-Encoding")
			}
		},
		// Keep-alives are off, because the transport resends by itself when a reused connection breaks.
		Transport: &http.Transport{
			DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() }, DisableKeepAlives: true, DisableCompression: true,
		},
		ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				fail(err)
			}
			w.WriteHeader(http.StatusBadGateway)
		},
	}
}
