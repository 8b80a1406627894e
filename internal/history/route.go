package history

import (
	"net/http"
	"strings"
)

// Route names an endpoint of the upstream. It is stored as its String.
type Route struct {
	Method, Host string
	// Path has {id} in place of each id.
	Path string
	// Operation is the GraphQL or RPC operation, such as "mutation:addJob" or "DynamoDB_20120810.Scan".
	Operation string
}

// ParseRoute reads "METHOD host/path operation", as the mock upstream writes it.
func ParseRoute(text string) Route {
	var r Route
	r.Method, r.Host, _ = strings.Cut(text, " ")
	r.Host, r.Operation, _ = strings.Cut(r.Host, " ")
	if i := strings.IndexByte(r.Host, '/'); i >= 0 {
		r.Host, r.Path = r.Host[:i], r.Host[i:]
	}
	return r
}

func (r Route) String() string {
	return strings.TrimSpace(r.Method + " " + r.Host + r.Path + " " + r.Operation)
}

// IsZero reports whether no route is named.
func (r Route) IsZero() bool { return r == Route{} }

// MarshalText implements encoding.TextMarshaler.
func (r Route) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Route) UnmarshalText(text []byte) error {
	*r = ParseRoute(string(text))
	return nil
}

// IsQuery reports whether the route is that of a GraphQL query.
func (r Route) IsQuery() bool { return strings.HasPrefix(r.Operation, "query:") }

// IsMutation reports whether the route is that of a GraphQL mutation.
func (r Route) IsMutation() bool { return strings.HasPrefix(r.Operation, "mutation:") }

// IsGraphQL reports whether the route is that of a GraphQL query or mutation.
func (r Route) IsGraphQL() bool { return r.IsQuery() || r.IsMutation() }

// Reads reports whether the protocol says that a request on the route changes nothing.
func (r Route) Reads() bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, "QUERY":
		return !r.IsMutation()
	}
	return r.IsQuery()
}

// Changes reports whether the protocol says that a request on the route changes something. Of a POST it says nothing.
func (r Route) Changes() bool {
	return r.IsMutation() || r.Method == http.MethodPut || r.Method == http.MethodPatch || r.Method == http.MethodDelete
}

// OnAnyHost returns the route without its host, to compare it with the same endpoint of a mirror.
func (r Route) OnAnyHost() Route {
	r.Host = ""
	return r
}
