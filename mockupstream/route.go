package mockupstream

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mcpconform/conform/internal/convention"
)

var (
	number     = regexp.MustCompile(`^\d+$`)
	version    = regexp.MustCompile(`^\d{1,2}\.\d{1,2}$`)
	mixedToken = regexp.MustCompile(`^[\w-]{8,}$`)
	someDigits = regexp.MustCompile(`\d.*\d.*\d`)
	actionName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,63}$`)
	longHex    = regexp.MustCompile(`^[0-9a-fA-F-]{16,}$`)
	longRandom = regexp.MustCompile(`^[A-Za-z0-9]{20,}$`)
)

// RouteOf names the endpoint of a request: its method, host and path, with {id} in place of ids, and then its GraphQL
// or RPC operation. Examples are "GET api.example.test/jobs/{id}" and "POST api.example.test/graphql mutation:addJob".
func RouteOf(r *Request) string {
	segments := strings.Split(r.Path, "/")
	for i, segment := range segments {
		extension := path.Ext(segment)
		if isID(strings.TrimSuffix(segment, extension)) && !version.MatchString(segment) {
			segments[i] = "{id}" + extension
		}
	}
	return strings.TrimSpace(r.Method + " " + r.Host + strings.Join(segments, "/") + " " + operationOf(r))
}

func isID(segment string) bool {
	return number.MatchString(segment) || longHex.MatchString(segment) ||
		mixedToken.MatchString(segment) && someDigits.MatchString(segment) ||
		longRandom.MatchString(segment) && strings.ContainsAny(segment, "0123456789")
}

func operationOf(r *Request) string {
	fields := r.fields()
	if operation := graphQLOperation(fields.Get("query"), fields.Get("operationName")); operation != "" {
		return operation
	}
	if fields.Has("jsonrpc") {
		return fields.Get("method")
	}
	if target := r.Header.Get("X-Amz-Target"); target != "" {
		return target
	}
	if action := cmp.Or(fields.Get("Action"), fields.Get("action")); actionName.MatchString(action) {
		return action
	}
	return batchMethods(r.Body)
}

// batchMethods names a JSON-RPC batch by its methods, since a batch that reads and one that writes share a path.
func batchMethods(body []byte) string {
	var batch []struct{ JSONRPC, Method string }
	_ = json.Unmarshal(body, &batch) // any other body has no methods
	var methods []string
	for _, call := range batch {
		if call.JSONRPC != "" {
			methods = append(methods, call.Method)
		}
	}
	slices.Sort(methods)
	return strings.Join(slices.Compact(methods), ",")
}

func graphQLOperation(query, name string) string {
	operation := convention.ParseGraphQL(query).ForName(name)
	if operation == nil {
		return ""
	}
	var fields []string
	for _, selection := range operation.SelectionSet {
		if field, ok := selection.(*ast.Field); ok {
			fields = append(fields, field.Name)
		}
	}
	return string(operation.Operation) + ":" + strings.Join(fields, ",")
}
