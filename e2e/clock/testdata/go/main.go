// One tool that places an order, over HTTP/2. Arguments: the request's timeout in seconds, and a flaw. See clock_test.go.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

var client http.Client

func post() (string, error) {
	response, err := client.Post("https://api.shop.test/v1/orders", "application/json", strings.NewReader("{}"))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		return "", errors.New(response.Status)
	}
	return string(body), err
}

func order() (string, error) {
	text, err := post()
	switch flaw := os.Args[2]; {
	case flaw == "resends" && os.IsTimeout(err):
		return post()
	case flaw == "outbox" && err != nil:
		time.AfterFunc(time.Minute, func() { post() })
	}
	return text, err
}

func answer(method string) string {
	switch method {
	case "initialize":
		return `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}}`
	case "tools/list":
		return `"result":{"tools":[{"name":"create_order","inputSchema":{"type":"object"}}]}`
	case "tools/call":
		text, err := order()
		if err != nil {
			text = err.Error()
		}
		quoted, _ := json.Marshal(text)
		return fmt.Sprintf(`"result":{"content":[{"type":"text","text":%s}],"isError":%t}`, quoted, err != nil)
	}
	return `"error":{"code":-32601,"message":"No such method"}`
}

func main() {
	client.Timeout, _ = time.ParseDuration(os.Args[1] + "s")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var frame struct {
			ID     json.RawMessage
			Method string
		}
		if json.Unmarshal(lines.Bytes(), &frame) == nil && frame.ID != nil {
			go func() { fmt.Printf("{\"jsonrpc\":\"2.0\",\"id\":%s,%s}\n", frame.ID, answer(frame.Method)) }()
		}
	}
}
