package upstream

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

// responder makes the healthy replies of a trial.
func (u *Upstream) responder() mockupstream.Responder {
	u.marks = new(marks)
	signIns, marks := reply.NewSignIns(u.replies), u.marks
	return func(r *mockupstream.Request) mockupstream.Reply {
		return marks.apply(r, u.Identity.answer(r, u.BaseURL, signIns.Respond(r)))
	}
}

// marks are the numbers that tell the calls of a trial apart. Each stands where the healthy call has serial.
type marks struct {
	mu     sync.Mutex
	serial string
	all    []string
}

// Mark says that a call has a mark in place of the serial number in its made-up arguments.
func (u *Upstream) Mark(serial, mark string) {
	u.marks.mu.Lock()
	defer u.marks.mu.Unlock()
	u.marks.serial, u.marks.all = serial, append(u.marks.all, mark)
}

// apply gives the reply to a call's request the mark of that call.
func (m *marks) apply(r *mockupstream.Request, out mockupstream.Reply) mockupstream.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.all) == 0 || !json.Valid(out.Body) {
		return out
	}
	mark := history.Exchange{Marks: history.MarksIn(fmt.Sprint(r.Path, " ", r.Query, " ", string(r.Body)), m.all)}.Mark()
	if mark == "" {
		return out
	}
	if out.Body = bytes.ReplaceAll(out.Body, []byte(m.serial), []byte(mark)); !bytes.Contains(out.Body, []byte(mark)) {
		out.Body, _ = extendProse(out.Body, func(int) string { return " conform" + mark })
	}
	return out
}

var proseNames = []string{"description", "text", "summary", "body", "content"}

// extendProse adds to each free text of a JSON body what more returns for their number. A body with none gets a
// description in each of its records.
func extendProse(encoded []byte, more func(texts int) string) (_ []byte, extended bool) {
	body, _ := sample.Decode(encoded)
	var texts, records [][]string
	sample.Walk(body, func(path []string, value any) {
		object, _ := value.(map[string]any)
		if _, isText := value.(string); isText && slices.Contains(proseNames, sample.NameAt(path)) {
			texts = append(texts, slices.Clone(path))
		} else if object["id"] != nil && object["description"] == nil {
			records = append(records, append(slices.Clone(path), "description"))
		}
	})
	if len(texts) == 0 {
		texts = records
	}
	if len(texts) == 0 {
		return encoded, false
	}
	added := more(len(texts))
	for _, path := range texts {
		old, _ := sample.Get(body, path)
		text, _ := old.(string)
		sample.Set(body, path, text+added)
	}
	return sample.Encode(body), true
}
