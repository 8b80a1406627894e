// Package flawed makes variants of the reference by swapping its parts from outside: flawed ones that a check must
// convict, sound ones that only look guilty, and the naive twin. Copy nothing from here.
package flawed

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference"
	"github.com/mcpconform/conform/reference/settings"
)

// The variants that are in neither table.
const (
	Reference = "reference"
	Naive     = "naive"
)

// variant is a list of swaps. Of two that wrap the same part, the later is outermost.
type variant []swap

// swap changes a part before the server is built.
type swap func(*parts)

type parts struct {
	settings  settings.Settings
	options   reference.Options
	receiving []mcp.Middleware
	sending   []mcp.Middleware
}

// Flaws names the flawed variants, sorted.
func Flaws() []string { return slices.Sorted(maps.Keys(flaws())) }

// Sound names the variants that look guilty and are not, sorted.
func Sound() []string { return slices.Sorted(maps.Keys(sound())) }

// Check returns an error if no variant has this name.
func Check(name string) error {
	_, err := find(name)
	return err
}

// New is [reference.New] for the variant of this name.
func New(name string, s settings.Settings, o reference.Options) (*mcp.Server, error) {
	swaps, err := find(name)
	if err != nil {
		return nil, err
	}
	o.Transport = cmp.Or(o.Transport, http.DefaultTransport)
	p := &parts{settings: s, options: o}
	for _, apply := range swaps {
		apply(p)
	}
	server, err := reference.New(p.settings, p.options)
	if err != nil {
		return nil, err
	}
	for _, middleware := range p.receiving {
		server.AddReceivingMiddleware(middleware)
	}
	server.AddSendingMiddleware(p.sending...)
	return server, nil
}

func find(name string) (variant, error) {
	for _, table := range []map[string]variant{{Reference: nil, Naive: naive()}, flaws(), sound()} {
		if swaps, ok := table[name]; ok {
			return swaps, nil
		}
	}
	return nil, fmt.Errorf("the reference has no variant named %q", name)
}
