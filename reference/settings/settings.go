// Package settings gathers every number of the reference in one struct, which a YAML or JSON file can set.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/mcpconform/conform/reference/cache"
	"github.com/mcpconform/conform/reference/clientretry"
	"github.com/mcpconform/conform/reference/poll"
	"github.com/mcpconform/conform/reference/progress"
	"github.com/mcpconform/conform/reference/retry"
	"github.com/mcpconform/conform/reference/signedurl"
)

// format is the version of the file.
const format = 1

// Settings hold no address and no credential, so that their file can be committed.
type Settings struct {
	Retry      retry.Settings     `yaml:"retry"`
	Progress   progress.Settings  `yaml:"progress"`
	Poll       poll.Settings      `yaml:"poll"`
	SignedURLs signedurl.Settings `yaml:"signedURLs"`
	Cache      cache.Settings     `yaml:"cache"`
	// ClientRetry is for a program that is a client as well; the server does not use it.
	ClientRetry clientretry.Settings `yaml:"clientRetry"`
	// FallbackTimeout limits a local DNS lookup.
	FallbackTimeout time.Duration `yaml:"fallbackTimeout"`
	// MaxPages limits the pages that one call reads.
	MaxPages int `yaml:"maxPages"`
	// MaxResultBytes limits the text of a result. Zero means the default.
	MaxResultBytes int `yaml:"maxResultBytes"`
}

// Defaults returns the settings for real use.
func Defaults() Settings {
	s := Settings{
		Retry: retry.Defaults(), Progress: progress.Defaults(), Poll: poll.Defaults(),
		SignedURLs: signedurl.Defaults(), Cache: cache.Defaults(), ClientRetry: clientretry.Defaults(),
		FallbackTimeout: 5 * time.Second, MaxPages: 10, MaxResultBytes: 100_000,
	}
	s.Cache.ToolTTL = map[string]time.Duration{
		"lookup_dns": 5 * time.Minute, "lookup_tls": time.Hour, "lookup_whois": 24 * time.Hour,
	}
	return s
}

// Parse reads a file, and uses the defaults for keys that it leaves out. An unknown key is an error.
func Parse(data []byte) (Settings, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return Settings{}, err
	}
	if unquoteNumbers(&root) {
		data, _ = yaml.Marshal(&root) // it was YAML a moment ago
	}
	// The version comes first, since a later format would otherwise be reported as unknown keys.
	var head struct{ Format int }
	if err := yaml.Unmarshal(data, &head); err != nil {
		return Settings{}, explain(err)
	}
	if head.Format != format {
		return Settings{}, fmt.Errorf(`the file must say "format: %d", the only format that this version reads`, format)
	}
	file := struct {
		Format   int
		Settings `yaml:",inline"`
	}{Settings: Defaults()}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil {
		return Settings{}, explain(err)
	}
	ttls := Defaults().Cache.ToolTTL
	maps.Copy(ttls, file.Cache.ToolTTL)
	file.Cache.ToolTTL = ttls
	return file.Settings, file.Validate()
}

// unquoteNumbers reads "3" as 3, since no setting is text, and reports whether there was such a number.
func unquoteNumbers(node *yaml.Node) (found bool) {
	if _, err := strconv.ParseFloat(node.Value, 64); err == nil && node.Style != 0 {
		node.Tag, node.Style, found = "", 0, true
	}
	for _, child := range node.Content {
		found = unquoteNumbers(child) || found
	}
	return found
}

// Validate names every value that is out of range, by its key in the file.
func (s Settings) Validate() error {
	var problems []error
	require := func(ok bool, key, rule string) {
		if !ok {
			problems = append(problems, fmt.Errorf("%s must be %s", key, rule))
		}
	}
	positive := func(key string, ok bool) { require(ok, key, "above zero") }
	backoff := func(key string, attempts int, first, limit time.Duration) {
		positive(key+".attempts", attempts > 0)
		positive(key+".first", first > 0)
		require(limit >= first, key+".max", "at least "+key+".first")
	}
	policy := func(key string, p retry.Policy) {
		backoff(key, p.Attempts, p.First, p.Max)
		require(p.Jitter >= 0 && p.Jitter <= 1, key+".jitter", "from 0 to 1")
	}
	policy("retry.repeatable", s.Retry.Repeatable)
	policy("retry.unkeyed", s.Retry.Unkeyed)
	positive("retry.attemptTimeout", s.Retry.AttemptTimeout > 0)
	positive("retry.budget", s.Retry.Budget > 0)
	require(s.Retry.MaxBodyBytes > 0 && s.Retry.MaxBodyBytes <= 1<<40, "retry.maxBodyBytes", "from 1 to 2^40")
	positive("progress.after", s.Progress.After > 0)
	positive("progress.every", s.Progress.Every > 0)
	positive("poll.every", s.Poll.Every > 0)
	require(s.Poll.Max >= s.Poll.Every, "poll.max", "at least poll.every")
	positive("poll.giveUp", s.Poll.GiveUp > 0)
	require(s.SignedURLs.Margin >= 0, "signedURLs.margin", "zero or more")
	positive("signedURLs.maxEntries", s.SignedURLs.MaxEntries > 0)
	require(s.Cache.TTL >= 0, "cache.ttl", "zero or more")
	for _, tool := range slices.Sorted(maps.Keys(s.Cache.ToolTTL)) {
		require(s.Cache.ToolTTL[tool] >= 0, "cache.toolTTL."+tool, "zero or more")
	}
	positive("cache.maxEntries", s.Cache.MaxEntries > 0)
	backoff("clientRetry", s.ClientRetry.Attempts, s.ClientRetry.First, s.ClientRetry.Max)
	require(s.ClientRetry.Jitter >= 0, "clientRetry.jitter", "zero or more")
	positive("fallbackTimeout", s.FallbackTimeout > 0)
	positive("maxPages", s.MaxPages > 0)
	require(s.MaxResultBytes >= 0, "maxResultBytes", "zero or more")
	return errors.Join(problems...)
}
