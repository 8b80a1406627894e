package fault

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/mcpconform/conform/reference/retryafter"
)

// Limits, in characters, on upstream text that is passed on: an error page must not fill the model's context.
const (
	maxDetail    = 300
	maxChallenge = 2000
)

type meaning struct {
	code            Code
	message, advice string
}

var statuses = map[int]meaning{
	400: {InvalidArguments, "The API rejected the request as invalid", "Fix the arguments and call again."},
	401: {AuthFailure, "The API did not accept the credentials", "Ask the user to sign in again or to renew the API key."},
	402: {QuotaExhausted, "The API requires payment: the quota or credit is used up", "Nothing was paid. Ask the user to settle the billing; do not retry."},
	403: {AuthFailure, "The API forbids this: the credentials lack a permission or scope", "Ask the user to grant access; do not retry."},
	404: {NotFound, "The API has not found the resource", "Check the id."},
	408: {UpstreamTimeout, "The API timed out while reading the request", "Try again later."},
	410: {NotFound, "The resource is gone", "Do not ask for it again."},
	413: {PayloadTooLarge, "The request is too large for the API", "Send a smaller file or less data."},
	415: {UnsupportedMedia, "The API does not support this media type", "Convert the input to a supported format."},
	422: {InvalidArguments, "The API could not process the arguments", "Fix the arguments and call again."},
	429: {RateLimited, "The API's rate limit is reached", "Try again later, and make fewer calls."},
	504: {UpstreamTimeout, "The API timed out", "Try again later."},
}

// FromResponse describes a response whose status is no success, given the start of its body.
func FromResponse(resp *http.Response, body []byte) *Error {
	wait, asked := retryafter.FromResponse(resp, time.Now())
	m, known := statuses[resp.StatusCode]
	switch {
	case resp.StatusCode == http.StatusForbidden && (asked || resp.Header.Get("X-RateLimit-Remaining") == "0"):
		m = statuses[http.StatusTooManyRequests]
	case !known && resp.StatusCode >= 500:
		m = meaning{UpstreamError, "The API is unavailable or failed on its side", "Try again later."}
	case !known:
		m = meaning{UpstreamError, "The API refused the request", "Do not repeat it unchanged."}
	}
	e := &Error{
		Code: m.code, Advice: m.advice, HTTPStatus: resp.StatusCode, RetryAfter: wait,
		Message: fmt.Sprintf("%s (HTTP %d).", m.message, resp.StatusCode),
		Detail:  quotable(explanation(body), resp.Request, maxDetail),
	}
	if id := resp.Header.Get("X-Request-Id"); id != "" {
		e = e.With("requestId", quotable(id, resp.Request, maxDetail))
	}
	if challenge := challengeOf(resp, body); challenge != "" {
		e = e.With("challenge", quotable(challenge, resp.Request, maxChallenge))
	}
	return e
}

// FromNetwork describes a request that got no complete response. It goes by the error's type, never by its text.
func FromNetwork(err error) *Error {
	if errors.Is(err, context.Canceled) {
		return &Error{Code: Cancelled, Cause: err, Message: "The call was cancelled."}
	}
	if netErr, ok := errors.AsType[net.Error](err); errors.Is(err, context.DeadlineExceeded) || ok && netErr.Timeout() {
		return &Error{
			Code: UpstreamTimeout, Cause: err,
			Message: "The API timed out: it did not answer in time.", Advice: "Try again later.",
		}
	}
	return &Error{
		Code: NetworkUnreachable, Cause: err,
		Message: "The network connection to the API failed.", Advice: "Check the network, then try again.",
	}
}

// challengeOf returns what the API wants before it will serve the request: a payment, a sign-in or a scope.
func challengeOf(resp *http.Response, body []byte) string {
	challenge := cmp.Or(resp.Header.Get("Payment-Required"), resp.Header.Get("WWW-Authenticate"))
	if challenge == "" && resp.StatusCode == http.StatusPaymentRequired && json.Valid(body) {
		return string(body)
	}
	return challenge
}

// explanation finds the message in the common shapes of a JSON error. An HTML page has none.
func explanation(body []byte) string {
	var flat struct{ Message, Detail, Error string }
	var nested struct {
		Error  struct{ Message string }
		Errors [1]struct{ Message string } // GraphQL has a list, of which the first will do
	}
	// A field of the other shape is an error to Unmarshal, which still fills the rest.
	_ = json.Unmarshal(body, &flat)
	_ = json.Unmarshal(body, &nested)
	return cmp.Or(nested.Error.Message, flat.Message, flat.Detail, flat.Error, nested.Errors[0].Message)
}

// quotable shortens the upstream's text, and hides the request's credential, which some APIs echo.
func quotable(text string, req *http.Request, limit int) string {
	if req != nil {
		if words := strings.Fields(req.Header.Get("Authorization")); len(words) > 0 {
			text = strings.ReplaceAll(text, words[len(words)-1], "[hidden]")
		}
	}
	return fmt.Sprintf("%.*s", limit, text)
}
