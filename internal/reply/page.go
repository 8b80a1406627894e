package reply

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/sample"
	"github.com/mcpconform/conform/mockupstream"
)

const cursor = "cursor00002"

// requestKey is equal for identical requests.
type requestKey [sha256.Size]byte

func keyOf(r *mockupstream.Request) requestKey {
	return sha256.Sum256(slices.Concat([]byte(r.Method+" "+r.Host+r.Path+"?"+r.Query.Encode()+"\n"), r.Body))
}

// page gives a list two pages. A retry of the first gets the cursor again, and so does the first of a later call.
func (t *trial) page(body map[string]any, r *mockupstream.Request) {
	first, open := t.paging[r.Route]
	last := open && first != keyOf(r) ||
		strings.Contains(r.Path+r.Query.Encode(), cursor) || bytes.Contains(r.Body, []byte(cursor))
	if last {
		delete(t.paging, r.Route)
	} else {
		t.paging[r.Route] = keyOf(r)
	}

	path := dotted(t.tool.NextPage)
	given, _ := sample.Get(body, path)
	sample.Set(body, path, cursorLike(given, sample.NameAt(path)))
	if last {
		sample.Set(body, path, nil)
	}
	sample.Walk(body, func(at []string, value any) {
		_, isFlag := value.(bool)
		if name := sample.NameAt(at); sample.MeansMore(name) && (isFlag || slices.Equal(at, path) && isFlagName(name)) {
			sample.Set(body, at, !last)
		}
	})
}

// cursorLike keeps the cursor that a stub gives, so that it can be a number or a URL.
func cursorLike(given any, name string) any {
	if given != nil && given != "" && !isFlagName(name) {
		return given
	}
	return cursor
}

func isFlagName(name string) bool { return sample.KindOf(sample.Named(name, 0)) == "boolean" }
