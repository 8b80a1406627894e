package flawed

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/reference/fault"
)

const (
	naiveAttempts = 3
	// shortTTL is the time for which the built-in config says that reads are cached.
	shortTTL = 2 * time.Second
)

// looksTransient finds statuses in an error's text, and so also in any id that the text happens to hold.
var looksTransient = regexp.MustCompile(`429|50[0234]|reset|EOF|refused|timeout`)

// naive is the server that tutorials lead to.
func naive() swaps {
	return swaps{
		oneAttempt, noDeadline,
		func(p *parts) { p.options.ClientSecret, p.options.Resolver = "", nil },
		beforeRequest(func(req *http.Request) { req.Header.Del("Idempotency-Key") }),
		onRequest(retryBlindly),
		noHeartbeat, rawProgress, zeroIsNoToken, ignoreCancel,
		onFault(rawError),
		remember(shortTTL, func(c call, _ result) bool {
			return c.Params.Name == "get_account" || strings.HasPrefix(c.Params.Name, "lookup_")
		}),
	}
}

// retryBlindly repeats reads and writes alike.
func retryBlindly(req *http.Request, next send) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		resp, err := next(req)
		if err == nil && resp.StatusCode < 400 {
			return resp, nil
		}
		delay := pause
		if err == nil {
			body, _ := io.ReadAll(resp.Body)
			_ = resp.Body.Close()
			err = fmt.Errorf("request failed with status %d: %s", resp.StatusCode, body)
			seconds, notNumber := strconv.Atoi(resp.Header.Get("Retry-After"))
			if notNumber == nil && resp.StatusCode == http.StatusTooManyRequests {
				delay = time.Duration(seconds) * time.Second
			}
		}
		if attempt == naiveAttempts || !looksTransient.MatchString(err.Error()) || !sleep(req.Context(), delay) {
			return nil, err
		}
		req = req.Clone(req.Context())
		if req.URL.Query().Has("name") { // an upload, whose file has been read to its end
			setBody(req, "")
		} else if req.GetBody != nil {
			req.Body, _ = req.GetBody()
		}
	}
}

// rawError prints whatever was thrown. The lookups catch it and return it as ordinary text.
func rawError(c call, e *fault.Error) (result, error) {
	message := "Error: " + e.Message
	if e.Cause != nil {
		message = "Error: " + e.Cause.Error()
	}
	if strings.HasPrefix(c.Params.Name, "lookup_") {
		return text(message), nil
	}
	return errorText(message), nil
}
