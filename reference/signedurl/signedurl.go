// Package signedurl keeps signed URLs while they last, and replaces one that stops working.
package signedurl

import (
	"context"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpconform/conform/reference/fault"
)

// Settings limit a [Store].
type Settings struct {
	// Margin is how long before its expiry a URL is no longer reused.
	Margin     time.Duration `yaml:"margin"`
	MaxEntries int           `yaml:"maxEntries"`
}

// Defaults returns a margin of 60 s and room for 1,000 URLs.
func Defaults() Settings { return Settings{Margin: time.Minute, MaxEntries: 1000} }

// Link is a signed URL, with whatever else the API said of it.
type Link interface {
	// Expiry is when the URL stops working. A link with the zero time is not kept.
	Expiry() time.Time
}

// Store holds links by key. It is safe for concurrent use.
type Store[K comparable, L Link] struct {
	margin time.Duration
	links  *lru.Cache[K, L]
}

// New returns an empty store. It fails if MaxEntries is not positive.
func New[K comparable, L Link](s Settings) (*Store[K, L], error) {
	links, err := lru.New[K, L](s.MaxEntries)
	if err != nil {
		return nil, err
	}
	return &Store[K, L]{margin: s.Margin, links: links}, nil
}

// Do calls use with the link kept under key, or else with one from issue. If use fails with the fault of a 403 or
// 410, the link is dropped and use gets a new one, once. A link is a credential, so put its owner in the key.
func (s *Store[K, L]) Do(ctx context.Context, key K, issue func(context.Context) (L, error), use func(L) error) error {
	for renewed := false; ; renewed = true {
		link, kept := s.links.Get(key)
		if !kept || time.Until(link.Expiry()) <= s.margin {
			var err error
			if link, err = issue(ctx); err != nil {
				return err
			}
			s.links.Add(key, link)
		}
		err := use(link)
		if !rejected(fault.From(err)) {
			return err
		}
		s.links.Remove(key)
		if renewed {
			return err
		}
	}
}

// rejected reports whether the link was refused. A rate limit does not count, since using a new link would retry too
// early.
func rejected(e *fault.Error) bool {
	if e == nil || e.Code == fault.RateLimited || e.RetryAfter > 0 {
		return false
	}
	return e.HTTPStatus == http.StatusForbidden || e.HTTPStatus == http.StatusGone
}
