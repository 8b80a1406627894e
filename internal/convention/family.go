package convention

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Request is what the conventions look at.
type Request struct {
	Host   string
	Query  url.Values
	Header http.Header
	Body   []byte
}

// family is a set of APIs that share conventions. The zero value stands for all.
type family int

const (
	aws family = iota + 1
	google
	jsonRPC
	// rpc is any protocol that names its operations.
	rpc
)

// usersOwnAPI matches the AWS services that only pass a request on to a customer's code, where AWS's conventions do not
// apply. It is matched against the host name and the signature's scope.
var usersOwnAPI = regexp.MustCompile(`[./](execute-api|lambda-url|appsync|appsync-api)[./]`)

func familiesOf(r Request, fields []field) []family {
	var families []family
	signature := r.Header.Get("Authorization")
	speaksAWS := strings.HasPrefix(signature, "AWS4-") || r.Header.Get("X-Amz-Target") != "" || strings.HasSuffix(r.Host, ".amazonaws.com")
	if speaksAWS && !usersOwnAPI.MatchString(r.Host+" "+signature) {
		families = append(families, aws)
	}
	if strings.HasSuffix(r.Host, ".googleapis.com") || r.Header.Get("X-Goog-Api-Client") != "" {
		families = append(families, google)
	}
	if slices.ContainsFunc(fields, func(f field) bool { return f.in&envelope != 0 && f.name() == "jsonrpc" }) {
		families = append(families, jsonRPC)
	}
	return families
}

func (f family) among(families []family) bool { return f == 0 || slices.Contains(families, f) }
