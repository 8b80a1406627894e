package bearer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	// keyLifetime is how long a key that the issuer has withdrawn may still be trusted.
	keyLifetime = time.Hour
	// refetchPause keeps tokens with made-up key ids from becoming a flood of requests to the issuer.
	refetchPause = 30 * time.Second
	fetchTimeout = 5 * time.Second
	maxDocument  = 1 << 20
)

// keyCache holds the issuer's public keys.
type keyCache struct {
	issuer *url.URL
	client *http.Client

	mu      sync.Mutex
	keys    jose.JSONWebKeySet
	fetched time.Time
}

func newKeyCache(issuer *url.URL, client *http.Client) *keyCache {
	return &keyCache{issuer: issuer, client: cmp.Or(client, http.DefaultClient)}
}

// with returns the keys, fetched anew if they are old or lack this one. While the issuer is down, a key that is known
// stays in use.
func (c *keyCache) with(ctx context.Context, id string) (jose.JSONWebKeySet, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, age := len(c.keys.Key(id)) > 0, time.Since(c.fetched)
	if age < refetchPause || known && age < keyLifetime {
		return c.keys, nil
	}
	keys, err := c.fetch(ctx)
	switch {
	case err == nil:
		c.keys, c.fetched = keys, time.Now()
	case known:
		c.fetched, err = time.Now().Add(refetchPause-keyLifetime), nil // so that only one call in a while waits
	}
	return c.keys, err
}

func (c *keyCache) fetch(ctx context.Context) (keys jose.JSONWebKeySet, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	if c.get(ctx, wellKnown(*c.issuer, "oauth-authorization-server").String(), &metadata) != nil {
		if err := c.get(ctx, c.issuer.JoinPath(".well-known/openid-configuration").String(), &metadata); err != nil {
			return keys, err
		}
	}
	if metadata.Issuer != c.issuer.String() {
		return keys, fmt.Errorf("the metadata is that of %q", metadata.Issuer)
	}
	if err = c.get(ctx, metadata.Keys, &keys); err == nil && len(keys.Keys) == 0 {
		err = errors.New("the issuer published no keys")
	}
	return keys, err
}

func (c *keyCache) get(ctx context.Context, address string, out any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return json.NewDecoder(io.LimitReader(resp.Body, maxDocument)).Decode(out)
}
