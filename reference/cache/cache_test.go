package cache_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/reference/cache"
)

func ExampleRead() {
	results, _ := cache.New(cache.Defaults())
	for _, caller := range []string{"first", "first", "second"} {
		_, _ = cache.Read(results, cache.Key{Tool: "get_account", Caller: caller}, func() (string, error) {
			fmt.Println("asking the API for", caller)
			return "account of " + caller, nil
		})
	}
	// Output:
	// asking the API for first
	// asking the API for second
}

// misses returns a function that reports whether a read had to be fetched.
func misses(t *testing.T, s cache.Settings) func(cache.Key) bool {
	c, err := cache.New(s)
	require.NoError(t, err)
	return func(key cache.Key) (fetched bool) {
		_, err := cache.Read(c, key, func() (int, error) { fetched = true; return 0, nil })
		require.NoError(t, err)
		return fetched
	}
}

func TestEachToolHasItsTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		miss := misses(t, cache.Settings{TTL: time.Minute, ToolTTL: map[string]time.Duration{"slow": time.Hour, "never": 0}, MaxEntries: 9})
		round := func() []bool {
			return []bool{miss(cache.Key{Tool: "never"}), miss(cache.Key{Tool: "other"}), miss(cache.Key{Tool: "slow"})}
		}
		assert.Equal(t, []bool{true, true, true}, round())
		time.Sleep(time.Minute - time.Second)
		assert.Equal(t, []bool{true, false, false}, round())
		time.Sleep(time.Second)
		assert.Equal(t, []bool{true, true, false}, round())
	})
}

func TestTheKeyIsCanonicalAndTheCacheBounded(t *testing.T) {
	miss := misses(t, cache.Settings{TTL: time.Hour, MaxEntries: 2})
	assert.True(t, miss(cache.Key{Arguments: map[string]int{"a": 1, "b": 2}}))
	assert.False(t, miss(cache.Key{Arguments: map[string]int{"b": 2, "a": 1}}))
	assert.True(t, miss(cache.Key{Tool: "ab", Caller: "c"}))
	assert.True(t, miss(cache.Key{Tool: "a", Caller: "bc"}))
	assert.True(t, miss(cache.Key{Arguments: map[string]int{"a": 1, "b": 2}}), "it made room")
}

func TestAnErrorIsNotKept(t *testing.T) {
	c, err := cache.New(cache.Defaults())
	require.NoError(t, err)
	_, err = cache.Read(c, cache.Key{}, func() (string, error) { return "", errors.New("down") })
	require.Error(t, err)
	value, err := cache.Read(c, cache.Key{}, func() (string, error) { return "up", nil })
	require.NoError(t, err)
	assert.Equal(t, "up", value)
}

func TestForgetCoversAReadThatIsUnderWay(t *testing.T) {
	c, err := cache.New(cache.Defaults())
	require.NoError(t, err)
	read := func(tool string, fetch func() string) string {
		value, err := cache.Read(c, cache.Key{Tool: tool}, func() (string, error) { return fetch(), nil })
		require.NoError(t, err)
		return value
	}
	read("other", func() string { return "old" })
	read("account", func() string { c.Forget("account"); return "old" })
	assert.Equal(t, "new", read("account", func() string { return "new" }))
	assert.Equal(t, "old", read("other", func() string { return "new" }))
}
