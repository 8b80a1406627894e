package learn

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

const (
	// maxSuspects is how many of a call's last routes may be blamed for its error.
	maxSuspects = 3
	// maxBody bounds what a server's errors can make of a reply.
	maxBody = 64 << 10
)

var issuedURL = regexp.MustCompile(`https?://[^"\s]*?` + sample.FilePrefix)

// suspect is a reply that may have caused the error.
type suspect struct {
	route  history.Route
	method string
	status int
	text   json.RawMessage
	// sent is the body of the request.
	sent string
}

// suspects returns the replies of a step that can be changed, the likeliest first.
func (at *step) suspects() []suspect {
	var found []suspect
	for _, e := range at.awaited() {
		if len(found) < maxSuspects && !at.replies.Fixed(e) {
			found = append(found, at.suspect(e))
		}
	}
	return found
}

func (at *step) suspect(e history.Exchange) suspect {
	r := suspect{route: e.Route, method: e.Method, status: max(e.Status, http.StatusOK), sent: e.Body}
	if shape, learned := at.replies.Learned().Shapes[e.Route]; learned {
		r.text = shape.Body
		return r
	}
	r.text = replyOf(e)
	if (e.More || !json.Valid([]byte(e.Reply))) && !at.replies.Fixed(e) {
		r.text = at.guessed[e.Route]
	}
	if len(r.text) == 0 {
		r.text = sample.Encode(at.replies.Generic())
	}
	return r
}

// replyOf returns the reply of an exchange as the body of a stub.
func replyOf(e history.Exchange) json.RawMessage {
	// Another instance may have its mock at another address.
	text := issuedURL.ReplaceAllLiteralString(e.Reply, "${upstream.url}"+sample.FilePrefix)
	if !json.Valid([]byte(text)) {
		return sample.Encode(text)
	}
	return []byte(text)
}

// body returns a copy that the caller may change.
func (r suspect) body() any {
	body, _ := sample.Decode(r.text)
	return body
}

// answering returns the step's candidate with another reply on one route.
func (at *step) answering(r suspect, body any, recent ...string) candidate {
	was := at.original(r.route)
	if r.capitalizes() {
		body = withCapitals(body, was.body())
	}
	shape := reply.Shape{Status: r.status, Body: sample.Encode(body)}
	c := candidate{arguments: at.arguments, replies: at.replies, recent: at.recent}
	if len(recent) > 0 {
		c.recent = recent
	}
	if changed := was.status != r.status || string(sample.Encode(was.body())) != string(shape.Body); changed && len(shape.Body) <= maxBody {
		c.replies = at.replies.Learn(func(l *reply.Learned) { l.Shapes[r.route] = shape })
	}
	return c
}

func (at *step) original(route history.Route) suspect {
	for _, e := range slices.Backward(at.exchanges) {
		if e.Route == route {
			return at.suspect(e)
		}
	}
	return suspect{}
}

// pathsTo lists the places in a value that keep accepts.
func pathsTo(root any, keep func(path []string, value any) bool) [][]string {
	var paths [][]string
	sample.Walk(root, func(path []string, value any) {
		if keep(path, value) {
			paths = append(paths, path)
		}
	})
	return paths
}

func objectsIn(root any) [][]string {
	return pathsTo(root, func(_ []string, value any) bool { return sample.KindOf(value) == "object" })
}

func fieldsNamed(root any, name string) [][]string {
	return pathsTo(root, func(path []string, _ any) bool { return len(path) > 0 && path[len(path)-1] == name })
}

func under(path []string, steps ...string) []string { return slices.Concat(path, steps) }

// addMissing sets a field unless it is there.
func addMissing(root any, path []string, value any) any {
	if _, present := sample.Get(root, path); present {
		return root
	}
	return sample.Set(root, path, sample.Clone(value))
}
