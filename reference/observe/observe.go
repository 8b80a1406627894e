// Package observe makes retries, faults and progress visible, to a log and to code that counts them.
package observe

import (
	"context"
	"log/slog"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
)

// Hooks are called as things happen, concurrently, and should return quickly. Each may be nil.
// They fit [retry.Client.OnRetry], [fault.Middleware] and the middleware of package progress.
type Hooks struct {
	Retry    func(context.Context, retry.Event)
	Fault    func(ctx context.Context, tool string, e *fault.Error)
	Progress func(ctx context.Context, tool string, percent float64)
}

// Logged returns hooks that write a record and then call h. No record holds a header, a query, a body or an error's
// text, which is where credentials are. A server on stdio must log to stderr.
func (h Hooks) Logged(logger *slog.Logger) Hooks {
	return Hooks{
		Retry: func(ctx context.Context, e retry.Event) {
			logger.InfoContext(ctx, "retry", "method", e.Method, "host", e.Host, "path", e.Path,
				"attempt", e.Attempt, "code", e.Code, "status", e.HTTPStatus, "delay", e.Delay)
			if h.Retry != nil {
				h.Retry(ctx, e)
			}
		},
		Fault: func(ctx context.Context, tool string, e *fault.Error) {
			logger.WarnContext(ctx, "fault", "tool", tool, "code", e.Code, "status", e.HTTPStatus)
			if h.Fault != nil {
				h.Fault(ctx, tool, e)
			}
		},
		Progress: func(ctx context.Context, tool string, percent float64) {
			logger.InfoContext(ctx, "progress", "tool", tool, "percent", percent)
			if h.Progress != nil {
				h.Progress(ctx, tool, percent)
			}
		},
	}
}
