// Package fault turns failures into tool results that a model can act on and a program can branch on.
package fault

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Code names a cause. Causes that need different actions have different codes.
type Code string

// The codes.
const (
	AuthFailure        Code = "AUTH_FAILURE"
	QuotaExhausted     Code = "QUOTA_EXHAUSTED"
	RateLimited        Code = "RATE_LIMITED"
	PayloadTooLarge    Code = "PAYLOAD_TOO_LARGE"
	UnsupportedMedia   Code = "UNSUPPORTED_MEDIA"
	UpstreamTimeout    Code = "UPSTREAM_TIMEOUT"
	NetworkUnreachable Code = "NETWORK_UNREACHABLE"
	InvalidPathFormat  Code = "INVALID_PATH_FORMAT"
	InvalidArguments   Code = "INVALID_ARGUMENTS"
	NotFound           Code = "NOT_FOUND"
	UpstreamError      Code = "UPSTREAM_ERROR"
	JobFailed          Code = "JOB_FAILED"
	// OutcomeUnknown is a write that may or may not have been carried out.
	OutcomeUnknown Code = "OUTCOME_UNKNOWN"
	Cancelled      Code = "CANCELLED"
	InternalError  Code = "INTERNAL_ERROR"
)

// Error is a failure that is fit to show to a model.
type Error struct {
	Code Code
	// Message says what happened and Advice what to do next, each in whole sentences.
	Message, Advice string
	// Detail is the upstream's own explanation, if it gave one.
	Detail string
	// HTTPStatus is that of the upstream's response, or zero.
	HTTPStatus int
	// RetryAfter is the wait that the upstream asked for, or zero.
	RetryAfter time.Duration
	// Meta holds further entries for the result's _meta.
	Meta map[string]string
	// Cause is for errors.Is and errors.As. It is never shown, since it can hold a URL with a credential.
	Cause error
}

// Error returns the text for the model. The code leads it, since many clients hide _meta.
func (e *Error) Error() string {
	parts := []string{string(e.Code) + ":", e.Message}
	if e.Detail != "" {
		parts = append(parts, fmt.Sprintf("The API said: %q.", e.Detail))
	}
	if e.RetryAfter > 0 {
		parts = append(parts, fmt.Sprintf("Wait %.0f seconds before you retry.", math.Ceil(e.RetryAfter.Seconds())))
	}
	return strings.TrimSpace(strings.Join(append(parts, e.Advice), " "))
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// With sets an entry of Meta and returns e.
func (e *Error) With(key, value string) *Error {
	if e.Meta == nil {
		e.Meta = map[string]string{}
	}
	e.Meta[key] = value
	return e
}

// Result returns the tool result. Its details are in _meta, since clients check structuredContent against the
// tool's output schema even when the call failed.
func (e *Error) Result() *mcp.CallToolResult {
	// Revision 2026-07-28 requires resultType, and earlier ones ignore it. The SDK adds it only to what a handler
	// returns, not to what middleware does, and decoding is the only other way to set it.
	result := &mcp.CallToolResult{}
	_ = result.UnmarshalJSON([]byte(`{"resultType":"complete"}`)) // a constant that is valid
	result.Meta = mcp.Meta{}
	for key, value := range e.Meta {
		result.Meta[key] = value
	}
	result.Meta["faultCode"] = string(e.Code)
	if e.HTTPStatus != 0 {
		result.Meta["httpStatus"] = e.HTTPStatus
	}
	if e.RetryAfter > 0 {
		result.Meta["retryAfterMs"] = e.RetryAfter.Milliseconds()
	}
	result.SetError(e)
	return result
}

// From returns a copy of the Error in err's chain, or makes one. It returns nil for nil.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.clone()
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return FromNetwork(err)
	default:
		return &Error{
			Code: InternalError, Cause: err,
			Message: "The tool failed inside this server.",
			Advice:  "Tell the user; repeating the call is unlikely to help.",
		}
	}
}

func (e *Error) clone() *Error {
	clone := *e
	clone.Meta = maps.Clone(e.Meta)
	return &clone
}
