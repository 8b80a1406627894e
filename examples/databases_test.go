//go:build corpus

package examples_test

import (
	"testing"

	"github.com/mcpconform/conform/internal/check"
)

// TestDatabases is the short form of two examples: one tool of each meets a restart of its real database.
func TestDatabases(t *testing.T) {
	conform := build(t)
	for name, tool := range map[string]string{"postgres": "query", "redis": "get"} {
		t.Run(name, func(t *testing.T) {
			dir, _ := install(t, name)
			results := check.Judge(conform.run(t, dir, "databases/"+name, "--tool", tool, "--scenario", "service-restart"))
			for _, known := range findings[name] {
				known.check(t, results)
			}
		})
	}
}
