package learn

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/discover/sample"
)

func TestAReplyGetsTheFieldsOfTheWriteThatFollows(t *testing.T) {
	for _, tc := range []struct{ name, reply, write, want string }{
		{"a missing list", `{"id":"tok"}`, `{"scripts":[{"id":"tok","at":"header"}]}`, `{"id":"tok","scripts":[{"id":"stored20001","at":"header"}]}`},
		{"a list keeps its members", `{"tags":["tok"]}`, `{"tags":["tok","new"]}`, `{"tags":["tok","stored20001"]}`},
		{"a bare list", `[]`, `{"labels":["tok"]}`, `["stored20001"]`},
		{"a text in an envelope", `{"data":{}}`, `{"note":{"text":"tok"}}`, `{"text":"stored20001","data":{"text":"stored20002"}}`},
		{"ids and learned values stay", `{"id":"tok","state":"open"}`, `{"id":"tok","state":"closed"}`, `{"id":"tok","state":"open"}`},
	} {
		body, _ := sample.Decode([]byte(tc.reply))
		written, _ := sample.Decode([]byte(tc.write))
		for _, tracer := range tracersFor(body, written, "tok") {
			body = sample.Set(body, tracer.path, tracer.value)
		}
		assert.JSONEq(t, tc.want, string(sample.Encode(body)), tc.name)
	}
}
