package retryafter

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A reset is a number of seconds to wait, or a Unix time in seconds or in milliseconds. Only its size tells which.
const (
	leastUnixSeconds = 1e9
	leastUnixMillis  = 1e12
)

// FromResponse is like [FromHeader]. If a 429, 403 or 5xx has no Retry-After, it returns the time until the rate limit
// resets, from X-RateLimit-Reset, RateLimit-Reset or RateLimit. It ignores a limit that has requests remaining.
func FromResponse(resp *http.Response, now time.Time) (time.Duration, bool) {
	wait, asked := FromHeader(resp.Header, now)
	throttled := resp.StatusCode == http.StatusTooManyRequests
	if asked || !throttled && resp.StatusCode != http.StatusForbidden && resp.StatusCode < 500 {
		return wait, asked
	}
	for _, l := range limitsOf(resp.Header) {
		if spent := l.remaining == "0" || l.remaining == "" && throttled; spent {
			if reset, ok := parseReset(l.reset, serverTime(resp.Header, now)); ok {
				wait, asked = max(wait, reset), true
			}
		}
	}
	return wait, asked
}

type limit struct{ remaining, reset string }

func limitsOf(header http.Header) []limit {
	var limits []limit
	for _, prefix := range []string{"X-RateLimit-", "X-Rate-Limit-", "RateLimit-"} {
		limits = append(limits, limit{header.Get(prefix + "Remaining"), header.Get(prefix + "Reset")})
	}
	// Drafts of the IETF's RateLimit field have one limit as `remaining=0, reset=60`, or several as `"day";r=0;t=60`.
	field := strings.Join(header.Values("RateLimit"), ",")
	whole := parameters(field, ",")
	limits = append(limits, limit{whole["remaining"], whole["reset"]})
	for policy := range strings.SplitSeq(field, ",") {
		p := parameters(policy, ";")
		limits = append(limits, limit{p["r"], p["t"]})
	}
	return limits
}

func parameters(text, separator string) map[string]string {
	found := map[string]string{}
	for parameter := range strings.SplitSeq(text, separator) {
		name, value, _ := strings.Cut(strings.TrimSpace(parameter), "=")
		found[name] = value
	}
	return found
}

func parseReset(value string, now time.Time) (time.Duration, bool) {
	if date, err := time.Parse(time.RFC3339, value); err == nil {
		return max(date.Sub(now), 0), true
	}
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil || !(number >= 0 && number < 1000*leastUnixMillis):
		return Parse(value, now)
	case number >= leastUnixMillis:
		return max(time.UnixMilli(int64(number)).Sub(now), 0), true
	case number >= leastUnixSeconds:
		return max(time.UnixMilli(int64(number*1000)).Sub(now), 0), true
	}
	return time.Duration(number * float64(time.Second)), true
}
