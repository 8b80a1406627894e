package retry_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/reference/retry"
)

func TestARedirectTakesCredentialsOnlyToTheSameHost(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			return
		}
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s key=%s body=%s", r.Method, r.Header.Get("X-Api-Key"), body)
	})
	api, other := httptest.NewServer(handler), httptest.NewServer(handler)
	defer api.Close()
	defer other.Close()
	client := &retry.Client{Settings: retry.Defaults(), HTTP: &http.Client{CheckRedirect: retry.CheckRedirect}}
	send := func(method, to, body string) (string, error) {
		req, err := http.NewRequestWithContext(t.Context(), method, api.URL+"?to="+to, strings.NewReader(body))
		require.NoError(t, err)
		req.Header.Set("X-Api-Key", "k")
		seen, err := client.Do(req)
		return string(seen), err
	}
	seen, _ := send(http.MethodPost, api.URL, "b")
	assert.Equal(t, "POST key=k body=b", seen)
	seen, _ = send(http.MethodGet, other.URL, "")
	assert.Equal(t, "GET key= body=", seen)
	_, err := send(http.MethodPost, other.URL, "b")
	assert.ErrorContains(t, err, "307")
}
