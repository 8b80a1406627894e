package retry

import "net/http"

const maxRedirects = 10

// CheckRedirect is for [http.Client]. It follows a redirect, but takes no credential to another host. net/http drops
// only Authorization and Cookie there: it would send a key in any other header, in the body or in Referer.
func CheckRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) >= maxRedirects:
		return http.ErrUseLastResponse
	case next.URL.Scheme == first.Scheme && next.URL.Host == first.Host:
		return nil
	case next.Method != http.MethodGet && next.Method != http.MethodHead:
		return http.ErrUseLastResponse
	}
	clear(next.Header)
	return nil
}
