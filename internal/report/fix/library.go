package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// The checks that a library's retries can break.
const (
	resends      = "mutation.once"
	retriesEarly = "retry-after.honored"
	retriesAll   = "retry.permanent"
	neverStops   = "retry.bounded"
)

// sdk is a vendor's client that sends a failed request again unless it is told not to.
type sdk struct {
	// id is how its requests or the server's files name it, and setting turns the retries off.
	id, name, setting string
}

// Each setting is from the library's own source or manual. For a generator, that is one of its SDKs.
var sdks = []sdk{
	{"stainless-python", "This SDK", "max_retries=0"},                         // openai/_constants.py
	{"stainless-js", "This SDK", "maxRetries: 0"},                             // openai/client.js
	{"fern-javascript", "This SDK", "maxRetries: 0"},                          // webflow-api, requestWithRetries.js
	{"boto3", "boto3", `config=Config(retries={"total_max_attempts": 1})`},    // botocore/config.py
	{"aws-sdk-js", "The AWS SDK", "maxAttempts: 1"},                           // the README of @smithy/util-retry
	{"@slack:web-api", "@slack/web-api", "retryConfig: { retries: 0 }"},       // WebClient.ts
	{"apifyclient", "apify-client", "maxRetries: 0"},                          // apify_client.js
	{"deepl-node", "deepl-node", "maxRetries: 0"},                             // client.js
	{"@pinecone-database", "The Pinecone SDK", "maxRetries: 0"},               // pinecone.d.ts
	{"contentful-management", "contentful-management", "retryOnError: false"}, // contentful-sdk-core, rate-limit.js
}

// retrier is a library with which a server may retry any request.
type retrier struct {
	ids      []string
	name     string
	settings map[string]string
}

// Those that do nothing but retry come first. Each setting is from the library's own source.
var retriers = []retrier{
	{[]string{"axios-retry"}, "axios-retry", map[string]string{
		resends: "set retryCondition to axiosRetry.isIdempotentRequestError. " +
			"The default also retries a POST after a network error.",
		retriesEarly: "set retryDelay to axiosRetry.exponentialDelay, which in current versions reads Retry-After.",
		retriesAll:   "set retryCondition to axiosRetry.isIdempotentRequestError.",
		neverStops:   "lower retries.",
	}},
	{[]string{"tenacity"}, "tenacity", map[string]string{
		resends: "give writes retry=retry_if_exception(...) with a test that the request never left. " +
			"The default retries every exception.",
		retriesEarly: "pass a wait= function that reads Retry-After from retry_state.outcome.exception().",
		retriesAll: "pass retry=retry_if_exception(...) with a test of the status. " +
			"The default retries every exception.",
		neverStops: "pass stop=stop_after_attempt(4). The default never stops.",
	}},
	{[]string{"godo"}, "godo", map[string]string{
		resends: "give writes a client with WithRetryAndBackoffs(RetryConfig{RetryMax: 0}).",
	}},
	{[]string{"go-retryablehttp"}, "go-retryablehttp", map[string]string{
		resends: "give writes a client with RetryMax = 0, or a CheckRetry of your own. " +
			"The default retries every method.",
		retriesEarly: "set Backoff to a function that reads Retry-After with http.ParseTime. " +
			"DefaultBackoff reads it only after 429 and 503, and knows at most one form of a date.",
		retriesAll: "set CheckRetry back to DefaultRetryPolicy.",
		neverStops: "lower RetryMax.",
	}},
	{[]string{"ky"}, "ky", map[string]string{
		resends:      `keep "post" and "patch" out of retry.methods.`,
		retriesEarly: "list the status in retry.afterStatusCodes, and raise retry.maxRetryAfter.",
		retriesAll:   "take the status out of retry.statusCodes.",
		neverStops:   "lower retry.limit.",
	}},
	{[]string{"got"}, "got", map[string]string{
		resends:      `keep "POST" and "PATCH" out of retry.methods.`,
		retriesEarly: "have retry.calculateDelay return at least its retryAfter.",
		retriesAll:   "take the status out of retry.statusCodes.",
		neverStops:   "lower retry.limit.",
	}},
	{[]string{"python-urllib3", "python-requests"}, "urllib3's Retry", map[string]string{
		resends:      "keep POST and PATCH out of allowed_methods, and do not set it to None.",
		retriesEarly: "leave respect_retry_after_header=True.",
		retriesAll:   "take the status out of status_forcelist.",
		neverStops:   "lower total.",
	}},
}

// Fitted is advice that rests on what a trial showed.
type Fitted struct {
	Text string
	// Replaces says that the check's own advice would mislead. InLibrary says that the server's own code has no part in
	// the finding, so that code for it would not help.
	Replaces, InLibrary bool
}

// For fits the advice of a check to a trial, and to the libraries that the server is built with.
func For(checkID string, h *history.History, libraries []string) Fitted {
	if h == nil {
		return Fitted{}
	}
	if checkID == resends && keyChanged(h) {
		return Fitted{Replaces: true, Text: "Each attempt had a new idempotency key, so the API takes the retry for " +
			"a new write. Make the key once for each call, before the first attempt, and reuse it in every retry."}
	}
	used := slices.Clone(libraries)
	for _, e := range h.Faulted() {
		used = append(used, strings.Fields(e.Products)...)
	}
	uses := func(id string) bool { return slices.Contains(used, id) }
	for _, s := range sdks {
		switch {
		case !uses(s.id):
		case checkID == resends:
			return Fitted{InLibrary: true, Text: fmt.Sprintf(
				"%s retries by default, writes too. Pass %s for writes.", s.name, s.setting)}
		case checkID == retriesEarly:
			return Fitted{InLibrary: true, Text: fmt.Sprintf(
				"%s retries by default. Unless a newer version waits as asked, pass %s and retry in your own code.",
				s.name, s.setting)}
		}
	}
	for _, r := range retriers {
		if setting := r.settings[checkID]; setting != "" && slices.ContainsFunc(r.ids, uses) {
			return Fitted{Text: fmt.Sprintf("If the retry comes from %s, %s", r.name, setting)}
		}
	}
	return Fitted{}
}

// keyChanged reports whether a committed write and its retry had different idempotency keys.
func keyChanged(h *history.History) bool {
	for _, first := range h.Faulted() {
		retried := func(e history.Exchange) bool {
			sameWrite := e.Call == first.Call && e.Route == first.Route && e.Payload == first.Payload
			return sameWrite && e.Start > first.Start && e.Key != "" && e.Key != first.Key
		}
		if first.Committed && first.Key != "" && slices.ContainsFunc(h.Exchanges, retried) {
			return true
		}
	}
	return false
}
