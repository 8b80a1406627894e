package token_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/token"
)

var unauthorized = &fault.Error{Code: fault.AuthFailure, HTTPStatus: 401}

func acceptNew(token string) error {
	if token != "new" {
		return unauthorized
	}
	return nil
}

func ExampleSource_Do() {
	source := token.NewSource("expired", func(context.Context) (string, error) { return "new", nil })
	err := source.Do(context.Background(), func(token string) error {
		fmt.Println("sending", token)
		return acceptNew(token)
	})
	fmt.Println(err)
	// Output:
	// sending expired
	// sending new
	// <nil>
}

func TestParallelCallsShareOneRefreshAndItsFailure(t *testing.T) {
	for _, outcome := range []error{nil, errors.New("refresh failed")} {
		synctest.Test(t, func(t *testing.T) {
			refreshes := 0
			source := token.NewSource("old", func(context.Context) (string, error) {
				refreshes++
				time.Sleep(time.Second)
				return "new", outcome
			})
			var calls sync.WaitGroup
			for range 10 {
				calls.Go(func() { assert.Equal(t, outcome, source.Do(t.Context(), acceptNew)) })
			}
			calls.Wait()
			assert.Equal(t, 1, refreshes)

			outcome = nil
			assert.NoError(t, source.Do(t.Context(), acceptNew), "a failure is not kept for later calls")
		})
	}
}

func TestOnlyAPlain401IsRetriedAndOnlyOnce(t *testing.T) {
	for answer, want := range map[*fault.Error]int{
		unauthorized: 2,
		{Code: fault.AuthFailure, HTTPStatus: 401, RetryAfter: time.Second}: 1,
		{Code: fault.AuthFailure, HTTPStatus: 403}:                          1,
		{Code: fault.OutcomeUnknown, HTTPStatus: 401}:                       1,
	} {
		uses := 0
		source := token.NewSource("old", func(context.Context) (string, error) { return "new", nil })
		assert.ErrorIs(t, source.Do(t.Context(), func(string) error { uses++; return answer }), answer)
		assert.Equal(t, want, uses, answer)
	}
}

func TestACancelledCallDoesNotFailTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := token.NewSource("", func(ctx context.Context) (string, error) {
			time.Sleep(time.Second)
			return "new", ctx.Err()
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() { assert.Error(t, source.Do(ctx, acceptNew)) }()
		synctest.Wait()
		assert.NoError(t, source.Do(t.Context(), acceptNew))
	})
}
