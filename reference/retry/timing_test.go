package retry_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
)

// refusing answers every request alike, and notes when each came.
type refusing struct {
	status     int
	retryAfter string
	at         []time.Time
}

func (r *refusing) RoundTrip(*http.Request) (*http.Response, error) {
	r.at = append(r.at, time.Now())
	return &http.Response{StatusCode: r.status, Header: http.Header{"Retry-After": {r.retryAfter}}, Body: http.NoBody}, nil
}

func (r *refusing) try(ctx context.Context, t *testing.T, method string) (gaps []time.Duration, e *fault.Error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://api.example.test/", nil)
	require.NoError(t, err)
	_, err = (&retry.Client{Settings: retry.Defaults(), HTTP: &http.Client{Transport: r}}).Do(req)
	for i := 1; i < len(r.at); i++ {
		gaps = append(gaps, r.at[i].Sub(r.at[i-1]))
	}
	return gaps, fault.From(err)
}

func TestBackoffDoublesWithJitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		firsts := map[time.Duration]bool{}
		for range 50 {
			gaps, e := (&refusing{status: 503}).try(t.Context(), t, http.MethodGet)
			require.Len(t, gaps, 3)
			for i, gap := range gaps {
				assert.InEpsilon(t, time.Second<<i, gap, 0.2)
			}
			assert.Equal(t, fault.UpstreamError, e.Code)
			firsts[gaps[0]] = true
		}
		assert.Greater(t, len(firsts), 40)
	})
}

func TestTheWaitIsTheLongerOfRetryAfterAndBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, status := range []int{429, 503, 403} {
			gaps, _ := (&refusing{status: status, retryAfter: "3"}).try(t.Context(), t, http.MethodGet)
			require.Len(t, gaps, 3)
			assert.Equal(t, []time.Duration{3 * time.Second, 3 * time.Second}, gaps[:2])
			assert.InEpsilon(t, 4*time.Second, gaps[2], 0.2)
		}
	})
}

func TestAWaitPastTheBudgetIsReturnedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		for _, status := range []int{429, 503} {
			gaps, e := (&refusing{status: status, retryAfter: "2592000"}).try(t.Context(), t, http.MethodGet)
			assert.Empty(t, gaps)
			assert.Equal(t, fault.RateLimited, e.Code)
			assert.Equal(t, 30*24*time.Hour, e.RetryAfter)
		}
		assert.Zero(t, time.Since(start))

		gaps, e := (&refusing{status: 429, retryAfter: "20"}).try(t.Context(), t, http.MethodGet)
		assert.Equal(t, []time.Duration{20 * time.Second, 20 * time.Second}, gaps, "a third wait would pass 45 s")
		assert.Equal(t, fault.RateLimited, e.Code)
	})
}

func TestCancelEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		gaps, e := (&refusing{status: 429, retryAfter: "30"}).try(ctx, t, http.MethodGet)
		assert.Empty(t, gaps)
		assert.Equal(t, fault.Cancelled, e.Code)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestWhatIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			method          string
			status, retries int
		}{
			{"GET", 500, 3}, {"PUT", 500, 3}, {"DELETE", 502, 3}, {"POST", 429, 1},
			{"POST", 500, 0}, {"POST", 503, 0}, {"PATCH", 504, 0},
			{"GET", 400, 0}, {"GET", 401, 0}, {"GET", 402, 0}, {"GET", 403, 0}, {"GET", 404, 0}, {"GET", 422, 0},
		} {
			gaps, _ := (&refusing{status: c.status}).try(t.Context(), t, c.method)
			assert.Len(t, gaps, c.retries, "%+v", c)
		}
	})
}
