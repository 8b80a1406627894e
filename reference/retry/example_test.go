package retry_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
)

// The API carries out each write and then answers 502. Only the write that has a key is repeated.
func ExampleClient_Do() {
	api, _ := mockupstream.Start(mockupstream.Options{})
	defer func() { _ = api.Close() }()
	client := retry.Client{Settings: retry.Defaults()}
	client.Settings.Repeatable.First = time.Millisecond

	for _, keyed := range []bool{true, false} {
		api.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Status: http.StatusBadGateway, AfterCommit: true}}})
		req, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, api.URL()+"/orders", strings.NewReader("{}"))
		if keyed {
			retry.SetKey(req)
		}
		if _, err := client.Do(req); err != nil {
			fmt.Println(fault.From(err).Code)
		} else {
			fmt.Println("ordered")
		}
	}
	fmt.Println(api.Commits("POST 127.0.0.1/orders"), "commits")
	// Output:
	// ordered
	// OUTCOME_UNKNOWN
	// 2 commits
}
