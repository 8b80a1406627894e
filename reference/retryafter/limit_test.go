package retryafter_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/reference/retryafter"
)

func TestASpentLimitIsWaitedFor(t *testing.T) {
	const none = -1
	inAnHour := now.Add(time.Hour)
	for _, row := range []struct {
		status  int
		headers string
		want    time.Duration
	}{
		{429, fmt.Sprint("X-RateLimit-Reset: ", inAnHour.Unix()), time.Hour},
		{429, fmt.Sprint("X-Rate-Limit-Reset: ", inAnHour.UnixMilli()), time.Hour},
		{429, "X-RateLimit-Reset: " + inAnHour.Format(time.RFC3339), time.Hour},
		{429, "X-RateLimit-Reset: " + inAnHour.Format(http.TimeFormat), time.Hour},
		{429, fmt.Sprint("X-RateLimit-Reset: ", now.Unix()-5), 0},
		{429, fmt.Sprint("X-RateLimit-Reset: ", now.Unix(), "|Date: ", now.Add(-time.Minute).Format(http.TimeFormat)), time.Minute},
		{429, "RateLimit-Reset: 1.5", 1500 * time.Millisecond},
		{429, "RateLimit: limit=100, remaining=0, reset=3600", time.Hour},
		{429, `RateLimit: "minute";r=0;t=60, "day";r=9;t=86400`, time.Minute},
		{429, `RateLimit: "minute";r=0;t=60|RateLimit: "hour"; r=0; t=3600`, time.Hour},
		{403, "X-RateLimit-Remaining: 0|X-RateLimit-Reset: 3600", time.Hour},
		{503, "X-RateLimit-Remaining: 0|X-RateLimit-Reset: 3600", time.Hour},
		{429, "Retry-After: 2|X-RateLimit-Reset: 3600", 2 * time.Second},
		{429, "X-RateLimit-Remaining: 7|X-RateLimit-Reset: 3600", none},
		{403, "X-RateLimit-Reset: 3600", none},
		{401, "X-RateLimit-Remaining: 0|X-RateLimit-Reset: 3600", none},
		{429, "X-RateLimit-Reset: NaN", none},
		{429, "X-RateLimit-Reset: -1", none},
	} {
		resp := &http.Response{StatusCode: row.status, Header: http.Header{}}
		for line := range strings.SplitSeq(row.headers, "|") {
			name, value, _ := strings.Cut(line, ": ")
			resp.Header.Add(name, value)
		}
		wait, asked := retryafter.FromResponse(resp, now)
		assert.Equal(t, row.want != none, asked, row)
		assert.Equal(t, max(row.want, 0), wait, row)
	}
}
