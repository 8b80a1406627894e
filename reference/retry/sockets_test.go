package retry_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
	"github.com/mcpconform/conform/toxics"
)

const orders = "POST 127.0.0.1/orders"

type bench struct {
	*retry.Client
	api     *mockupstream.Server
	proxy   *toxics.Proxy
	retries int
}

func newBench(t *testing.T, faults ...mockupstream.Fault) *bench {
	api, err := mockupstream.Start(mockupstream.Options{})
	require.NoError(t, err)
	proxy, err := toxics.Start(api.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = proxy.Close(), api.Close() })
	api.Inject(mockupstream.Script{Faults: faults})

	b := &bench{api: api, proxy: proxy}
	b.Client = &retry.Client{
		Settings: retry.Defaults(), HTTP: &http.Client{Transport: &http.Transport{}},
		OnRetry: func(context.Context, retry.Event) { b.retries++ },
	}
	b.Settings.Repeatable.First, b.Settings.Unkeyed.First = time.Millisecond, time.Millisecond
	return b
}

func (b *bench) request(t *testing.T, method string) *http.Request {
	req, err := http.NewRequestWithContext(t.Context(), method, "http://"+b.proxy.Addr()+"/orders", strings.NewReader(`{"n":1}`))
	require.NoError(t, err)
	return req
}

func TestAWriteThatNeverLeftIsRepeated(t *testing.T) {
	b := newBench(t)
	b.proxy.Refuse()
	b.OnRetry = func(context.Context, retry.Event) { require.NoError(t, b.proxy.Set()) }
	_, err := b.Do(b.request(t, http.MethodPost))
	require.NoError(t, err)
	assert.Equal(t, 1, b.api.Commits(orders))
}

func TestAFailedHandshakeNeverLeft(t *testing.T) {
	b := newBench(t)
	req := b.request(t, http.MethodPost)
	req.URL.Scheme = "https" // the mock's authority is not trusted
	_, err := b.Do(req)
	assert.Equal(t, fault.NetworkUnreachable, fault.From(err).Code)
	assert.ErrorContains(t, err, "Nothing was changed")
	assert.Equal(t, 1, b.retries)
}

func TestAWriteOnAReusedConnectionIsNotResent(t *testing.T) {
	for name, key := range map[string][]string{"no key": nil, "empty key": {""}} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, mockupstream.Fault{}, mockupstream.Fault{Break: mockupstream.Reset, AfterCommit: true})
			_, err := b.Do(b.request(t, http.MethodGet))
			require.NoError(t, err)
			req := b.request(t, http.MethodPost)
			if key != nil {
				req.Header["Idempotency-Key"] = key
			}
			_, err = b.Do(req)
			assert.Equal(t, fault.OutcomeUnknown, fault.From(err).Code)
			assert.Equal(t, 1, b.api.Commits(orders))
		})
	}
}

// net/http resends a keyed write by itself, and reports only that its second connection was refused.
func TestRefusalAfterAResendLeavesTheOutcomeUnknown(t *testing.T) {
	b := newBench(t)
	_, err := b.Do(b.request(t, http.MethodGet))
	require.NoError(t, err)
	b.api.Reset(mockupstream.Behaviour{Healthy: func(*mockupstream.Request) mockupstream.Reply {
		b.proxy.Refuse()
		return mockupstream.Reply{}
	}})
	req := b.request(t, http.MethodPost)
	retry.SetKey(req)
	_, err = b.Do(req)
	assert.Equal(t, fault.OutcomeUnknown, fault.From(err).Code)
	assert.Equal(t, 1, b.api.Commits(orders))
}

func TestA4xxAfterAResendLeavesTheOutcomeUnknown(t *testing.T) {
	b := newBench(t, mockupstream.Fault{}, mockupstream.Fault{Break: mockupstream.Reset, AfterCommit: true}, mockupstream.Fault{Status: 400})
	_, err := b.Do(b.request(t, http.MethodGet))
	require.NoError(t, err)
	req := b.request(t, http.MethodPost)
	retry.SetKey(req)
	_, err = b.Do(req)
	assert.Equal(t, fault.OutcomeUnknown, fault.From(err).Code)
}

func TestASearchByPostIsRepeatedWithoutAKey(t *testing.T) {
	b := newBench(t, mockupstream.Fault{Status: 500})
	req := b.request(t, http.MethodPost)
	retry.MarkRead(req)
	_, err := b.Do(req)
	require.NoError(t, err)
	assert.NotContains(t, b.api.Exchanges()[1].Request.Header, "Idempotency-Key")
}

func TestABodyThatCannotBeReadAgainIsSentOnce(t *testing.T) {
	b := newBench(t, mockupstream.Fault{Status: 429})
	req := b.request(t, http.MethodPut)
	req.Body, req.GetBody = io.NopCloser(strings.NewReader(`{"n":1}`)), nil
	_, err := b.Do(req)
	assert.Equal(t, fault.RateLimited, fault.From(err).Code)
	assert.Len(t, b.api.Exchanges(), 1)
}

func TestTheDeadlineCoversTheBody(t *testing.T) {
	b := newBench(t)
	b.api.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Break: mockupstream.Stall}}, Forever: true})
	b.Settings.AttemptTimeout = 30 * time.Millisecond
	_, err := b.Do(b.request(t, http.MethodGet))
	assert.Equal(t, fault.UpstreamTimeout, fault.From(err).Code)
	assert.Equal(t, 3, b.retries)
}

func TestALargeResponseIsRefused(t *testing.T) {
	b := newBench(t)
	b.Settings.MaxBodyBytes = 1
	_, err := b.Do(b.request(t, http.MethodGet))
	assert.Equal(t, fault.PayloadTooLarge, fault.From(err).Code)
}

type order struct{ ID string }

func (o order) Valid() bool { return o.ID != "" }

func TestAnErrorWithStatus200IsNoSuccess(t *testing.T) {
	for _, body := range []string{"<html>", `{"id":"a`, `{"ok":false}`, "null"} {
		bad := mockupstream.Fault{Status: 200, Body: []byte(body)}
		b := newBench(t, bad, bad)
		assert.Equal(t, fault.UpstreamError, fault.From(b.JSON(b.request(t, http.MethodGet), &order{})).Code, body)
		assert.Equal(t, fault.OutcomeUnknown, fault.From(b.JSON(b.request(t, http.MethodPost), &order{})).Code, body)
	}
}
