// Package flawed makes variants of the reference by swapping its parts from outside: flawed ones that a check must
// convict, sound ones that only look guilty, and the naive twin. Copy nothing from here.
package flawed

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/reference"
	"github.com/mcpconform/conform/reference/settings"
)

// The variants that are in neither table.
const (
	Reference = "reference"
	Naive     = "naive"
)

// Variant is the reference with some parts swapped, and what the suite must make of it. The tests in e2e run each one.
type Variant struct {
	Name string
	// Check must convict a flawed variant on Tool, and pass a sound one.
	Check, Tool string
	// With names the other tools that its scenarios call.
	With []string
	// Also names the other checks that a flaw may trip, or that may warn of a sound variant. The rest must stay quiet.
	Also []string
	Mode Mode
	// Scenario, if set, is run as if a user had written it. The reference must pass it.
	Scenario history.Steps
	// Shows tells that a sound behaviour took place, without which passing would prove nothing.
	Shows func(*history.Run) bool

	swaps swaps
}

// Mode is a set of flags that say how a variant is run.
type Mode int

// The ways to run a variant. The default is stdio, outside the sandbox.
const (
	Thoroughly Mode = 1 << iota
	OverHTTP
	InSandbox
	// OutlastsTimeout shortens the call timeout, for a flaw that runs into it.
	OutlastsTimeout
	// OnlyWarns is for a flaw that a must only warns of.
	OnlyWarns
	// HiddenByLoad is for a flaw of being too quick or too regular. Delay favours the server, so if it is missed
	// beside the others, it runs again alone.
	HiddenByLoad
)

// Has reports whether any of the flags is set.
func (m Mode) Has(flags Mode) bool { return m&flags != 0 }

// swaps apply in order. Of two that wrap the same part, the later is outermost.
type swaps []swap

// swap changes a part before the server is built.
type swap func(*parts)

type parts struct {
	settings  settings.Settings
	options   reference.Options
	receiving []mcp.Middleware
	sending   []mcp.Middleware
}

// Check returns an error if no variant has this name.
func Check(name string) error {
	_, err := find(name)
	return err
}

// New is [reference.New] for the variant of this name.
func New(name string, s settings.Settings, o reference.Options) (*mcp.Server, error) {
	changes, err := find(name)
	if err != nil {
		return nil, err
	}
	o.Transport = cmp.Or(o.Transport, http.DefaultTransport)
	p := &parts{settings: s, options: o}
	for _, apply := range changes {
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

func find(name string) (swaps, error) {
	for _, v := range slices.Concat([]Variant{{Name: Reference}, {Name: Naive, swaps: naive()}}, Flaws(), Sound()) {
		if v.Name == name {
			return v.swaps, nil
		}
	}
	return nil, fmt.Errorf("the reference has no variant named %q", name)
}
