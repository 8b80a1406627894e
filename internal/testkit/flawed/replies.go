package flawed

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
)

// keepsHalf returns a note and what had arrived of a reply that was cut, and drops the error.
func keepsHalf(note string) swap {
	type halfKey struct{}
	return func(p *parts) {
		afterResponse(func(req *http.Request, resp *http.Response) error {
			body, err := peek(resp)
			if half, ok := req.Context().Value(halfKey{}).(*[]byte); ok && errors.Is(err, io.ErrUnexpectedEOF) {
				*half = body
				return nil
			}
			return err
		})(p)
		onCall(func(ctx context.Context, c call, next handler) (result, error) {
			var half []byte
			r, err := next(context.WithValue(ctx, halfKey{}, &half), c)
			if half != nil {
				return text(note + string(half)), nil
			}
			return r, err
		})(p)
	}
}

// deletes sends the order for a transcript as a DELETE, which APIs often answer with 204.
func deletes(p *parts) { onTranscript(func(req *http.Request) { req.Method = http.MethodDelete })(p) }

// unstubbed moves that order to a route of which the config says nothing.
func unstubbed(p *parts) { onTranscript(func(req *http.Request) { req.URL.Path += "/drafts" })(p) }

// parsesEveryBody has the reference parse the body of a 204, which has none.
func parsesEveryBody(p *parts) {
	afterResponse(func(_ *http.Request, resp *http.Response) error {
		if resp.StatusCode == http.StatusNoContent {
			resp.StatusCode = http.StatusOK
		}
		return nil
	})(p)
}

// followsCursors asks for a later page again, up to limit times, for as long as the reply points to a next one.
func followsCursors(limit int) swap {
	return onRequest(func(req *http.Request, next send) (*http.Response, error) {
		for n := 1; ; n++ {
			resp, err := next(req)
			if err != nil || n == limit || !req.URL.Query().Has("cursor") {
				return resp, err
			}
			if body, err := peek(resp); err != nil || !bytes.Contains(body, []byte(`"next_cursor":"`)) {
				return resp, err
			}
		}
	})
}
