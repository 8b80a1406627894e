// Package cache keeps the results of successful reads for a time. Never put a call with a side effect behind it.
package cache

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Settings limit a [Cache].
type Settings struct {
	// TTL applies to every tool that ToolTTL does not name.
	TTL        time.Duration            `yaml:"ttl"`
	ToolTTL    map[string]time.Duration `yaml:"toolTTL"`
	MaxEntries int                      `yaml:"maxEntries"`
}

// Defaults returns a TTL of 60 s and room for 1,000 results.
func Defaults() Settings { return Settings{TTL: time.Minute, MaxEntries: 1000} }

// Key is all that a result depends on.
type Key struct {
	Tool string
	// Caller identifies whose data it is, and is empty only for data that is the same for everyone.
	Caller string
	// Arguments are compared as encoding/json writes them, so give decoded ones: it sorts the keys of a map.
	Arguments any
}

// Cache is safe for concurrent use. When it is full, it evicts the least recently used result.
type Cache struct {
	settings Settings
	// Keys are hashed, which bounds their size and keeps no credential.
	entries *lru.Cache[[sha256.Size]byte, entry]

	mu sync.Mutex
	// forgotten counts the calls of Forget for each tool. The count is part of a key, so that old entries are never found.
	forgotten map[string]int
}

type entry struct {
	value   any
	expires time.Time
}

// New returns an empty cache. It fails if MaxEntries is not positive.
func New(s Settings) (*Cache, error) {
	entries, err := lru.New[[sha256.Size]byte, entry](s.MaxEntries)
	if err != nil {
		return nil, err
	}
	return &Cache{settings: s, entries: entries, forgotten: map[string]int{}}, nil
}

// Forget drops a tool's results for all callers, including those of reads that are still in flight. Call it after any
// write that could change them, even one that failed, since it may have taken effect.
func (c *Cache) Forget(tool string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgotten[tool]++
}

func (c *Cache) generation(tool string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.forgotten[tool]
}

// Read returns the value kept under key, or else calls fetch and keeps its value, but never its error.
// Callers share the value and must not change it.
func Read[T any](c *Cache, key Key, fetch func() (T, error)) (T, error) {
	canonical, err := json.Marshal([]any{key, c.generation(key.Tool)})
	if err != nil {
		return *new(T), fmt.Errorf("cache key of %s: %w", key.Tool, err)
	}
	id := sha256.Sum256(canonical)
	if kept, ok := c.entries.Get(id); ok && time.Now().Before(kept.expires) {
		if value, ok := kept.value.(T); ok {
			return value, nil
		}
	}
	ttl, named := c.settings.ToolTTL[key.Tool]
	if !named {
		ttl = c.settings.TTL
	}
	// The age counts from the request, since the data can be that old.
	expires := time.Now().Add(ttl)
	value, err := fetch()
	if err == nil {
		c.entries.Add(id, entry{value, expires})
	}
	return value, err
}
