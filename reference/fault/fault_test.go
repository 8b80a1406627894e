package fault_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/internal/mcptest"
)

func ExampleFromResponse() {
	resp := &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"30"}}}
	result := fault.FromResponse(resp, nil).Result()
	fmt.Println(result.Content[0].(*mcp.TextContent).Text)
	fmt.Println(result.IsError, result.Meta)
	// Output:
	// RATE_LIMITED: The API's rate limit is reached (HTTP 429). Wait 30 seconds before you retry. Try again later, and make fewer calls.
	// true map[faultCode:RATE_LIMITED httpStatus:429 retryAfterMs:30000]
}

func TestStatusesHaveTheirCodes(t *testing.T) {
	for status, want := range map[int]fault.Code{
		400: fault.InvalidArguments, 401: fault.AuthFailure, 402: fault.QuotaExhausted, 403: fault.AuthFailure,
		404: fault.NotFound, 409: fault.UpstreamError, 413: fault.PayloadTooLarge, 415: fault.UnsupportedMedia,
		422: fault.InvalidArguments, 429: fault.RateLimited, 500: fault.UpstreamError, 504: fault.UpstreamTimeout,
	} {
		e := fault.FromResponse(&http.Response{StatusCode: status}, []byte(`{"message":"no job 429503"}`))
		assert.Equal(t, want, e.Code, status)
		assert.NotEmpty(t, e.Advice, status)
	}
}

func TestA403IsThrottlingOnlyIfItsHeadersSaySo(t *testing.T) {
	code := func(name, value string) fault.Code {
		return fault.FromResponse(&http.Response{StatusCode: http.StatusForbidden, Header: http.Header{name: {value}}}, nil).Code
	}
	assert.Equal(t, fault.RateLimited, code("Retry-After", "2"))
	assert.Equal(t, fault.RateLimited, code("X-Ratelimit-Remaining", "0"))
	assert.Equal(t, fault.AuthFailure, code("X-Ratelimit-Remaining", "10"))
}

func TestAChallengeIsPassedOn(t *testing.T) {
	resp := &http.Response{StatusCode: http.StatusPaymentRequired}
	assert.Equal(t, `{"price":5}`, fault.FromResponse(resp, []byte(`{"price":5}`)).Result().Meta["challenge"])
	resp.Header = http.Header{"Www-Authenticate": {`Payment amount="5"`}}
	assert.Equal(t, `Payment amount="5"`, fault.FromResponse(resp, nil).Result().Meta["challenge"])
}

func TestTheUpstreamsWordsAreShortAndHoldNoCredential(t *testing.T) {
	resp := &http.Response{
		StatusCode: http.StatusUnauthorized,
		Request:    &http.Request{Header: http.Header{"Authorization": {"Bearer dummy-credential"}}},
	}
	for body, want := range map[string]string{
		`{"error":{"message":"bad key dummy-credential"}}`: "bad key [hidden]",
		`{"error":"invalid_token"}`:                        "invalid_token",
		`{"detail":"` + strings.Repeat("é", 5000) + `"}`:   strings.Repeat("é", 300),
		`<html>Sorry</html>`:                               "",
	} {
		assert.Equal(t, want, fault.FromResponse(resp, []byte(body)).Detail)
	}
}

func TestNetworkErrorsGoByTypeAndNotByText(t *testing.T) {
	for err, want := range map[error]fault.Code{
		&net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}: fault.UpstreamTimeout,
		&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}:   fault.NetworkUnreachable,
		errors.New("timeout 504"):                             fault.NetworkUnreachable,
		context.Canceled:                                      fault.Cancelled,
	} {
		assert.Equal(t, want, fault.FromNetwork(err).Code, err)
	}
}

func TestFromCopies(t *testing.T) {
	shared := (&fault.Error{Code: fault.JobFailed}).With("jobId", "a")
	_ = fault.From(fmt.Errorf("wrapped: %w", shared)).With("jobId", "b")
	assert.Equal(t, "a", shared.Meta["jobId"])
}

func TestMiddlewareGivesEveryFailureACode(t *testing.T) {
	var seen []fault.Code
	server := mcptest.NewServer()
	server.AddReceivingMiddleware(fault.Middleware(func(_ context.Context, _ string, e *fault.Error) { seen = append(seen, e.Code) }))
	mcp.AddTool(server, &mcp.Tool{Name: "tool"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct{ Do string }) (*mcp.CallToolResult, any, error) {
		switch in.Do {
		case "panic":
			panic("private")
		case "plain":
			return nil, nil, errors.New("private")
		case "fault":
			return nil, nil, fmt.Errorf("private: %w", &fault.Error{Code: fault.RateLimited, RetryAfter: time.Second})
		}
		return nil, nil, nil
	})
	want := []fault.Code{fault.InternalError, fault.InternalError, fault.RateLimited, fault.InvalidArguments}
	for i, do := range []any{"panic", "plain", "fault", 7} {
		result := mcptest.Call(server, "tool", map[string]any{"Do": do})
		assert.True(t, result.IsError, do)
		assert.EqualValues(t, want[i], result.Meta["faultCode"], do)
		assert.True(t, strings.HasPrefix(mcptest.Text(result), string(want[i])+": "), do)
		assert.NotContains(t, mcptest.Text(result), "private")
	}
	assert.False(t, mcptest.Call(server, "tool", map[string]any{"Do": "work"}).IsError)
	assert.Equal(t, want, seen)
}
