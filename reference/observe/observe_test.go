package observe_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/observe"
	"github.com/mcpconform/conform/reference/retry"
)

func ExampleHooks_Logged() {
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: withoutTime})) // a server uses os.Stderr
	faults := map[fault.Code]int{}
	hooks := observe.Hooks{Fault: func(_ context.Context, _ string, e *fault.Error) { faults[e.Code]++ }}.Logged(logger)

	ctx := context.Background()
	hooks.Retry(ctx, retry.Event{Method: "GET", Host: "api.example.test", Path: "/jobs", Attempt: 1, Code: fault.RateLimited, HTTPStatus: 429, Delay: 2e9})
	hooks.Progress(ctx, "get_job", 40)
	hooks.Fault(ctx, "get_job", fault.FromNetwork(errors.New("GET /jobs?key=not-logged")))
	fmt.Println(faults)
	// Output:
	// level=INFO msg=retry method=GET host=api.example.test path=/jobs attempt=1 code=RATE_LIMITED status=429 delay=2s
	// level=INFO msg=progress tool=get_job percent=40
	// level=WARN msg=fault tool=get_job code=NETWORK_UNREACHABLE status=0
	// map[NETWORK_UNREACHABLE:1]
}

func withoutTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}
