// Package progress tells an MCP client that a long call is alive, by the rules of the specification:
// only with the client's token, only upward, and never after the result.
package progress

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/internal/wait"
)

const (
	total = 100
	// nudge is what a heartbeat adds. Each value must be above the last, even if no work is known to be done.
	nudge = 0.01
)

// Settings time the heartbeat of a call.
type Settings struct {
	// After is how long a call may run before the first heartbeat; Every is the time between later ones.
	After time.Duration `yaml:"after"`
	Every time.Duration `yaml:"every"`
}

// Defaults returns a heartbeat every 3 s for work past 5 s.
func Defaults() Settings { return Settings{After: 5 * time.Second, Every: 3 * time.Second} }

type contextKey struct{}

// Middleware is receiving middleware that sends a heartbeat for every slow tool call, enables [Report], and sends
// the total when a call that reported progress succeeds. If onSent is not nil, it is told of each notification.
func Middleware(s Settings, onSent func(ctx context.Context, tool string, percent float64)) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			call, ok := req.(*mcp.CallToolRequest)
			// Only nil means that there is no token: 0 and "" are tokens.
			if !ok || call.Params.GetProgressToken() == nil {
				return next(ctx, method, req)
			}
			r := &reporter{ctx: ctx, call: call, onSent: onSent}
			beating, stop := context.WithCancel(ctx)
			succeeded := false
			defer func() {
				stop()
				r.finish(succeeded)
			}()
			go func() {
				for pause := s.After; wait.For(beating, pause) == nil; pause = s.Every {
					r.beat()
				}
			}()
			result, err := next(context.WithValue(ctx, contextKey{}, r), method, req)
			toolResult, _ := result.(*mcp.CallToolResult)
			succeeded = err == nil && toolResult != nil && !toolResult.IsError
			return result, err
		}
	}
}

// Report sends how far the call is, out of 100. It does nothing if the value is not above the last one sent,
// if the client gave no token, or if the call has ended. It is safe for concurrent use.
func Report(ctx context.Context, percent float64, message string) {
	if r, ok := ctx.Value(contextKey{}).(*reporter); ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.send(percent, message)
	}
}

type reporter struct {
	ctx    context.Context
	call   *mcp.CallToolRequest
	onSent func(context.Context, string, float64)

	// mu is held while sending, so that values leave in order and finish waits for one that is under way.
	mu       sync.Mutex
	last     float64
	finished bool
}

func (r *reporter) beat() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.send(r.last+min(nudge, (total-r.last)/100), "Still working")
}

func (r *reporter) finish(succeeded bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if succeeded && r.last > 0 {
		r.send(total, "Done")
	}
	r.finished = true
}

func (r *reporter) send(percent float64, message string) {
	percent = min(percent, total)
	if rises := percent > r.last; !rises || r.finished || r.ctx.Err() != nil {
		return
	}
	r.last = percent
	// Progress is a courtesy: failing to send it does not fail the call.
	err := r.call.Session.NotifyProgress(r.ctx, &mcp.ProgressNotificationParams{
		ProgressToken: r.call.Params.GetProgressToken(), Progress: percent, Total: total, Message: message,
	})
	if err == nil && r.onSent != nil {
		r.onSent(r.ctx, r.call.Params.Name, percent)
	}
}
