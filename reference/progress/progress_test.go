package progress_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/reference/internal/mcptest"
	"github.com/mcpconform/conform/reference/progress"
)

// sent runs work as a tool, and returns the notifications that left the server.
func sent(ctx context.Context, token any, work func(context.Context) error) (all []mcp.ProgressNotificationParams) {
	server := mcptest.NewServer()
	server.AddReceivingMiddleware(progress.Middleware(progress.Defaults(), nil))
	server.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if params, ok := req.GetParams().(*mcp.ProgressNotificationParams); ok {
				all = append(all, *params)
			}
			return next(ctx, method, req)
		}
	})
	mcp.AddTool(server, &mcp.Tool{Name: "work"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		return nil, nil, work(ctx)
	})
	session, done := mcptest.Connect(server, mcptest.NewClient(nil))
	defer done()
	params := &mcp.CallToolParams{Name: "work"}
	if token != nil {
		params.SetProgressToken(token)
	}
	_, _ = session.CallTool(ctx, params)
	return all
}

func values(all []mcp.ProgressNotificationParams) (percents []float64) {
	for _, params := range all {
		percents = append(percents, params.Progress)
	}
	return percents
}

func reporting(percents ...float64) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, percent := range percents {
			progress.Report(ctx, percent, "")
		}
		return nil
	}
}

func ExampleReport() {
	fmt.Println(values(sent(context.Background(), "token", func(ctx context.Context) error {
		for _, percent := range []float64{40, 40, 30, 70} {
			progress.Report(ctx, percent, "Converting")
		}
		return nil
	})))
	// Output: [40 70 100]
}

func TestOnlyTheTokenGivenIsUsed(t *testing.T) {
	assert.Empty(t, sent(t.Context(), nil, reporting(50)))
	for _, token := range []any{0, 7, "", "7"} {
		assert.EqualValues(t, token, sent(t.Context(), token, reporting(50))[0].ProgressToken)
	}
}

func TestValuesAreClamped(t *testing.T) {
	assert.Equal(t, []float64{100}, values(sent(t.Context(), 1, reporting(-5, math.NaN(), 250, math.Inf(1)))))
}

func TestAFailedCallDoesNotComplete(t *testing.T) {
	assert.Equal(t, []float64{10}, values(sent(t.Context(), 1, func(ctx context.Context) error {
		progress.Report(ctx, 10, "")
		return errors.New("failed")
	})))
}

func TestOnlySlowWorkHasAHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lasting := func(d time.Duration, start float64) []float64 {
			return values(sent(t.Context(), 1, func(ctx context.Context) error {
				progress.Report(ctx, start, "")
				time.Sleep(d)
				return nil
			}))
		}
		assert.Empty(t, lasting(4*time.Second, 0))
		assert.Equal(t, []float64{0.01, 0.02, 100}, lasting(9*time.Second, 0))

		long := lasting(10*time.Minute, 99)
		assert.Len(t, long, 1+199+1)
		assert.IsIncreasing(t, long)
		assert.Equal(t, 100.0, slices.Max(long))
	})
}

func TestNothingFollowsTheResultOrACancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var late context.Context
		notified := 0
		server := mcptest.NewServer()
		server.AddReceivingMiddleware(progress.Middleware(progress.Defaults(), func(context.Context, string, float64) { notified++ }))
		mcp.AddTool(server, &mcp.Tool{Name: "work"}, func(ctx context.Context, _ *mcp.CallToolRequest, in struct{ Slow bool }) (*mcp.CallToolResult, any, error) {
			if late = context.WithoutCancel(ctx); in.Slow {
				time.Sleep(time.Minute)
			}
			return nil, nil, nil
		})
		session, done := mcptest.Connect(server, mcptest.NewClient(nil))
		defer done()
		for _, slow := range []bool{false, true} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "work", Meta: mcp.Meta{"progressToken": 1}, Arguments: map[string]bool{"Slow": slow}})
			cancel()
			synctest.Wait()
			progress.Report(late, 50, "")
			time.Sleep(2 * time.Minute)
		}
		assert.Zero(t, notified)
	})
}
