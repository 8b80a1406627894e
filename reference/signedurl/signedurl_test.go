package signedurl_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/signedurl"
)

type link struct {
	serial  int
	expires time.Time
}

func (l link) Expiry() time.Time { return l.expires }

// issuer gives out numbered links that last five minutes.
type issuer struct{ issued int }

func (i *issuer) issue(context.Context) (link, error) {
	i.issued++
	return link{i.issued, time.Now().Add(5 * time.Minute)}, nil
}

func ExampleStore_Do() {
	store, _ := signedurl.New[string, link](signedurl.Defaults())
	api := &issuer{}
	for range 2 {
		_ = store.Do(context.Background(), "job-1", api.issue, func(l link) error {
			fmt.Println("fetching link", l.serial)
			if l.serial == 1 {
				return &fault.Error{Code: fault.AuthFailure, HTTPStatus: 403}
			}
			return nil
		})
	}
	// Output:
	// fetching link 1
	// fetching link 2
	// fetching link 2
}

func TestALinkIsKeptUntilItsMarginOrUntilThereIsNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, err := signedurl.New[string, link](signedurl.Settings{Margin: time.Minute, MaxEntries: 1})
		require.NoError(t, err)
		api := &issuer{}
		serial := func(key string) (serial int) {
			require.NoError(t, store.Do(t.Context(), key, api.issue, func(l link) error { serial = l.serial; return nil }))
			return serial
		}
		assert.Equal(t, 1, serial("a"))
		time.Sleep(4*time.Minute - time.Second)
		assert.Equal(t, 1, serial("a"))
		time.Sleep(time.Second)
		assert.Equal(t, 2, serial("a"))
		assert.Equal(t, 3, serial("b"))
		assert.Equal(t, 4, serial("a"))
	})
}

func TestOnlyARejectedLinkIsReplacedAndOnlyOnce(t *testing.T) {
	for answer, want := range map[*fault.Error]int{
		{Code: fault.AuthFailure, HTTPStatus: 403}:                       2,
		{Code: fault.NotFound, HTTPStatus: 410}:                          2,
		{Code: fault.NotFound, HTTPStatus: 410, RetryAfter: time.Second}: 1,
		{Code: fault.RateLimited, HTTPStatus: 403}:                       1,
		{Code: fault.UpstreamError, HTTPStatus: 500}:                     1,
	} {
		store, err := signedurl.New[string, link](signedurl.Defaults())
		require.NoError(t, err)
		api := &issuer{}
		assert.ErrorIs(t, store.Do(t.Context(), "a", api.issue, func(link) error { return answer }), answer)
		assert.Equal(t, want, api.issued, answer)
	}
}
