// Package retryafter reads how long an HTTP response asks its client to wait.
package retryafter

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const longest = time.Duration(math.MaxInt64)

// Parse reads a Retry-After value: whole seconds, or a date in any of the three forms of RFC 9110.
// A date in the past is a wait of zero, and a wait too long for a Duration is the longest one.
// It returns false for any other text.
func Parse(value string, now time.Time) (time.Duration, bool) {
	value = strings.TrimSpace(value)
	if value != "" && strings.Trim(value, "0123456789") == "" {
		seconds, err := strconv.ParseInt(value, 10, 64)
		if err != nil || seconds > int64(longest/time.Second) {
			return longest, true
		}
		return time.Duration(seconds) * time.Second, true
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	return max(date.Sub(now), 0), true
}

// FromHeader reads the Retry-After of a response, whatever its status. A date is compared with the response's own
// Date, if it has one, so that a local clock that runs ahead cannot cause an early retry.
func FromHeader(header http.Header, now time.Time) (time.Duration, bool) {
	return Parse(header.Get("Retry-After"), serverTime(header, now))
}

func serverTime(header http.Header, now time.Time) time.Time {
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		return sent
	}
	return now
}
