package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// resender is a client library that sends a failed write again unless it is told not to.
type resender struct {
	// product is how its requests name it, and setting turns the retries off.
	product, name, setting string
}

// Each setting is from the library's own source or manual. For a generator, that is one of its SDKs.
var resenders = []resender{
	{"stainless-python", "This SDK", "max_retries=0"},                      // openai/_constants.py
	{"stainless-js", "This SDK", "maxRetries: 0"},                          // openai/client.js
	{"fern-javascript", "This SDK", "maxRetries: 0"},                       // webflow-api, core/fetcher/requestWithRetries.js
	{"boto3", "boto3", `config=Config(retries={"total_max_attempts": 1})`}, // botocore/config.py
	{"aws-sdk-js", "The AWS SDK", "maxAttempts: 1"},                        // the README of @smithy/util-retry
	{"@slack:web-api", "@slack/web-api", "retryConfig: { retries: 0 }"},    // WebClient.ts
}

func resenderOf(h *history.History) (resender, bool) {
	for _, e := range h.Faulted() {
		products := strings.Fields(e.Products)
		if i := slices.IndexFunc(resenders, func(r resender) bool { return slices.Contains(products, r.product) }); i >= 0 {
			return resenders[i], true
		}
	}
	return resender{}, false
}

// Resending names the setting that stops the library of a trial's faulted requests from retrying, or returns "".
func Resending(h *history.History) string {
	if r, found := resenderOf(h); found {
		return fmt.Sprintf("%s retries by default, writes too. Pass %s for writes.", r.name, r.setting)
	}
	return ""
}

// RetryingEarly is Resending for a retry that did not wait as long as the API asked.
func RetryingEarly(h *history.History) string {
	if r, found := resenderOf(h); found {
		return fmt.Sprintf("%s retries by default. Unless a newer version waits as asked, pass %s and retry in your own code.", r.name, r.setting)
	}
	return ""
}
