package mockupstream

import (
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
