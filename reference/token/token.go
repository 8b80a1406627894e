// Package token keeps an access token, and renews it once for all the calls that find it rejected.
package token

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/mcpconform/conform/reference/fault"
)

// Source holds the current token. It is safe for concurrent use.
type Source struct {
	refresh func(context.Context) (string, error)
	current atomic.Pointer[grant]
	// turn is a lock. It is a channel so that a cancelled call can stop waiting for it.
	turn chan struct{}
}

// grant is the outcome of one refresh. After one that failed, the token is still the old one.
type grant struct {
	token string
	err   error
}

// NewSource starts with a token, or with "" to get one at first use. With a nil refresh, a 401 is final.
func NewSource(initial string, refresh func(context.Context) (string, error)) *Source {
	s := &Source{refresh: refresh, turn: make(chan struct{}, 1)}
	s.current.Store(&grant{token: initial})
	return s
}

// Do calls use with the token. If use fails with the fault of a 401, it is called once more with a new token.
// That is safe for a write too, since a request that is not authenticated is not carried out.
func (s *Source) Do(ctx context.Context, use func(token string) error) error {
	held := s.current.Load()
	if s.refresh == nil {
		return use(held.token)
	}
	if held.token != "" {
		err := use(held.token)
		if !rejected(fault.From(err)) {
			return err
		}
	}
	fresh := s.replace(ctx, held)
	if fresh.err != nil {
		return fresh.err
	}
	return use(fresh.token)
}

// rejected reports whether a new token could help. It is false for a 401 that asks for a wait, and for one that
// followed an attempt that may have taken effect.
func rejected(e *fault.Error) bool {
	return e != nil && e.HTTPStatus == http.StatusUnauthorized && e.Code == fault.AuthFailure && e.RetryAfter == 0
}

// replace refreshes the stale grant, unless another call has done so meanwhile.
func (s *Source) replace(ctx context.Context, stale *grant) *grant {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return &grant{err: fault.From(ctx.Err())}
	}
	if current := s.current.Load(); current != stale {
		return current
	}
	token, err := s.refresh(ctx)
	if err != nil {
		token = stale.token
	}
	fresh := &grant{token, err}
	// If only this call was cancelled, do not pass its error on to the calls that are waiting.
	if err == nil || ctx.Err() == nil {
		s.current.Store(fresh)
	}
	return fresh
}
