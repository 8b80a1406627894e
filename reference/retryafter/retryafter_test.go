package retryafter_test

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpconform/conform/reference/retryafter"
)

var now = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

func ExampleParse() {
	for _, value := range []string{"120", "Fri, 01 Mar 2030 12:00:30 GMT", "1.5"} {
		fmt.Println(retryafter.Parse(value, now))
	}
	// Output:
	// 2m0s true
	// 30s true
	// 0s false
}

func TestMalformedValuesAreRefused(t *testing.T) {
	for _, value := range []string{"", " ", "-1", "+1", "1.5", "1e3", "0x10", "5 s", "1,2", "soon", "2030-03-01T12:00:30Z", "٣"} {
		wait, ok := retryafter.Parse(value, now)
		assert.False(t, ok, "%q", value)
		assert.Zero(t, wait, "%q", value)
	}
}

func TestSecondsAreNeverShortened(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.Uint64().Draw(t, "seconds")
		wait, ok := retryafter.Parse(" "+strconv.FormatUint(seconds, 10), now)
		require.True(t, ok)
		if seconds > math.MaxInt64/uint64(time.Second) {
			require.Equal(t, time.Duration(math.MaxInt64), wait)
		} else {
			require.Equal(t, time.Duration(seconds)*time.Second, wait)
		}
	})
}

func TestEveryDateFormGivesTheSameWait(t *testing.T) {
	const year = 365 * 24 * 3600
	rapid.Check(t, func(t *rapid.T) {
		offset := time.Duration(rapid.Int64Range(-30*year, 30*year).Draw(t, "seconds")) * time.Second
		layout := rapid.SampledFrom([]string{http.TimeFormat, time.RFC850, time.ANSIC}).Draw(t, "layout")
		wait, ok := retryafter.Parse(now.Add(offset).In(time.FixedZone("GMT", 0)).Format(layout), now)
		require.True(t, ok)
		require.Equal(t, max(offset, 0), wait)
	})
}

func TestADateIsReadOnTheSendersClock(t *testing.T) {
	header := http.Header{"Date": {now.Format(http.TimeFormat)}, "Retry-After": {now.Add(time.Minute).Format(http.TimeFormat)}}
	wait, _ := retryafter.FromHeader(header, now.Add(time.Hour))
	assert.Equal(t, time.Minute, wait)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0", "2592000", "99999999999999999999999", "-1", "Fri Mar  1 12:00:30 2030", "Fri, 31 Dec 9999 23:59:59 GMT"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		wait, ok := retryafter.Parse(value, now)
		require.GreaterOrEqual(t, wait, time.Duration(0))
		require.True(t, ok || wait == 0)
	})
}
