package mockupstream

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPreconditionStopsOnlyARepeat(t *testing.T) {
	s := start(t)
	for _, step := range []struct {
		path, ifMatch, body string
		commits             bool
	}{
		{"/docs/1", `"v7"`, "a", true},
		{"/docs/1", `"v7"`, "a", false},
		{"/docs/2", `"v7"`, "a", true},
		{"/docs/1", `"v8"`, "a", true},
		{"/docs/1", `"v7"`, "b", true},
		{"/docs/3", "*", "a", true},
		{"/docs/3", "*", "a", true},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+step.path, strings.NewReader(step.body))
		require.NoError(t, err)
		request.Header.Set("If-Match", step.ifMatch)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		exchanges := s.Exchanges()
		assert.Equal(t, step.commits, exchanges[len(exchanges)-1].Committed, "%+v", step)
	}
}

func TestExchangesCanBeSavedAsJSON(t *testing.T) {
	s := start(t)
	s.Inject(Script{Faults: []Fault{{Status: http.StatusServiceUnavailable}}})
	_, err := post(t.Context(), transportTo(t, s, false), s.URL()+"/jobs", "k1")
	require.NoError(t, err)

	saved, err := json.Marshal(s.Exchanges())
	require.NoError(t, err)
	var loaded []Exchange
	require.NoError(t, json.Unmarshal(saved, &loaded))
	require.Len(t, loaded, 1)
	assert.Equal(t, "k1", loaded[0].Key)
	assert.Equal(t, http.StatusServiceUnavailable, loaded[0].Fault.Status)
}
