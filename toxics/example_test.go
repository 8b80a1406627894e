package toxics_test

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"syscall"

	"github.com/mcpconform/conform/toxics"
)

func Example() {
	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()
	proxy, err := toxics.Start(api.Listener.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = proxy.Close() }()

	if err := proxy.Set(toxics.Reset()); err != nil {
		log.Fatal(err)
	}
	response, err := http.Get("http://" + proxy.Addr())
	if err == nil {
		_ = response.Body.Close()
	}
	fmt.Println(errors.Is(err, syscall.ECONNRESET))
	// Output: true
}
