package mockupstream

import (
	"cmp"
	"slices"
	"time"
)

// MaxExchanges is how many exchanges are kept between resets. Later requests are still served and committed.
const MaxExchanges = 1000

// Exchange is one request and what became of it.
type Exchange struct {
	// Request keeps the first 32 KiB of the body; BodySize counts all of it, and Digest covers the first MiB and the size.
	Request  Request
	BodySize int64
	Digest   string
	// Incomplete says that the body ended before its declared length. Such a request is not committed.
	Incomplete bool

	// Connected is when the connection opened, and Reused says that it had carried a request before.
	Connected time.Time
	Reused    bool
	// Start is when the headers arrived. Replied is just before the reply or the reset went out, or zero.
	Start   time.Time
	Replied time.Time

	// Key is the idempotency key, if any. Committed says that this request took effect.
	Key       string
	Committed bool

	Fault Fault
	// Reply keeps the first 32 KiB of the body. Its Status is zero if none was sent.
	Reply Reply
	// NotBefore is the time that the fault's Retry-After named.
	NotBefore time.Time
}

var conventionalKeys = []string{
	"Idempotency-Key", "X-Idempotency-Key", "PayPal-Request-Id", "X-Line-Retry-Key",
	"idempotency_key", "idempotencyKey", "ClientToken", "ClientRequestToken", "request_id", "requestId",
}

func keyOf(r *Request, names []string) string {
	fields := r.fields()
	for _, name := range slices.Concat(names, conventionalKeys) {
		if key := cmp.Or(r.Header.Get(name), fields.Get(name)); key != "" {
			return key
		}
	}
	return ""
}

// ledger commits as a real API would: once per key and route, and every time without a key.
type ledger struct {
	commits map[string]int
	keys    map[[2]string]bool
}

func (l *ledger) commit(route, key string) bool {
	if l.commits == nil {
		l.commits, l.keys = map[string]int{}, map[[2]string]bool{}
	}
	if key != "" {
		if l.keys[[2]string{route, key}] {
			return false
		}
		l.keys[[2]string{route, key}] = true
	}
	l.commits[route]++
	return true
}
