package config

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARemedyLoadsAsItsValue(t *testing.T) {
	stubs := []Stub{{Route: "GET x.test/a/{id} query:b", Replies: []Reply{{Status: 201, Body: []byte(`{"url":"${upstream.url}/x","no":"007","text":"${HOME}\n# a"}`)}}}}
	remedy := Remedy{
		Tool: "a: b", Stubs: stubs, Ports: []int{8080}, Env: map[string]string{"BASE": "http://x.test"}, Note: "change this",
		Entry: Tool{
			Arguments: []byte(`{"file":"${scratch}/a","n":[1.5,null]}`), Effect: Reads, Stubs: stubs,
			Job: &Job{Poll: "GET x.test/jobs/{id}", Done: []byte(`{"state":"done"}`)},
		},
	}
	loaded, err := Parse(FileName, []byte(remedy.String()), func(string) (string, bool) { return "", false })
	require.NoError(t, err, remedy.String())
	assert.Equal(t, map[string]Tool{remedy.Tool: remedy.Entry}, loaded.Tools)
	assert.Equal(t, Upstream{Stubs: stubs, Ports: remedy.Ports}, loaded.Upstream)
	assert.Equal(t, remedy.Env, loaded.Server.Env)
	assert.Empty(t, Remedy{}.String())
}

func TestALongRemedyIsShortened(t *testing.T) {
	arguments := json.RawMessage(`{"rows":[` + strings.Repeat("1,", 500) + `1],"z":true}`)
	assert.Equal(t, "arguments: {rows: ["+strings.Repeat("1, ", maxShownValues-3)+"1], z: true} # mend (shortened)",
		Remedy{Entry: Tool{Arguments: arguments}, Note: "mend"}.UnderTool())
}
