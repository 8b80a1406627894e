package mockupstream_test

import (
	"fmt"
	"log"
	"net/http"

	"github.com/mcpconform/conform/mockupstream"
)

// A client that retries a write after 502 makes it twice.
func Example() {
	upstream, err := mockupstream.Start(mockupstream.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = upstream.Close() }()
	upstream.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Status: 502, AfterCommit: true}}})

	for range 2 {
		response, err := http.Post(upstream.URL()+"/orders", "application/json", nil)
		if err != nil {
			log.Fatal(err)
		}
		_ = response.Body.Close()
		fmt.Println(response.Status)
	}
	fmt.Println(upstream.Commits("POST 127.0.0.1/orders"), "commits")
	// Output:
	// 502 Bad Gateway
	// 200 OK
	// 2 commits
}
