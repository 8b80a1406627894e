package discover

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// Operation is a variant of a tool's arguments that makes requests of its own. It is explored as a tool is.
type Operation struct {
	// Name is as [history.OperationName] makes it.
	Name  string
	tool  client.Tool
	known *learn.Known
}

// Operations varies the arguments of a tool that has been explored. It adds what the calls showed to found. Only call
// it for a server that is isolated: elsewhere, confirm: true could make a real write.
func (d *Discoverer) Operations(ctx context.Context, listed client.Tool, found *Found) ([]Operation, error) {
	declared := d.Target.Config.Tool(listed.Name)
	lease, err := d.Pool.Lease(ctx)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	defer func() { found.Seen = append(found.Seen, lease.TakeIncidents()...) }()

	// The variants are not held to the first call's routes.
	probing := *found
	probing.Tool = history.Tool{Name: found.Tool.Name}
	probing.Recipe, probing.Seen = rig.Recipe{Tool: &probing.Tool, Name: listed.Name, KeyNames: found.Recipe.KeyNames}, nil
	s := &search{
		exploration: &exploration{Discoverer: d, Found: &probing, listed: listed, declared: declared},
		lease:       lease, sent: map[history.Route]bool{},
	}
	first := learn.Outcome{
		Arguments: found.Recipe.Arguments, Replies: found.Recipe.Replies, Best: untilResult(found.Tool.Healthy),
	}
	input := learn.Input{Tool: forLearning(listed), Config: declared, Seed: d.Seed, Source: d.Source, Budget: d.Budget}
	for _, other := range d.Listed {
		input.All = append(input.All, forLearning(other))
	}
	variants, whole, err := learn.Operations(ctx, input, first, func(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error) {
		if _, err := s.try(ctx, arguments, replies); err != nil {
			return nil, err
		}
		return withNewLateWrites(s.last, found.Tool.Healthy), nil
	})
	if s.last != nil {
		s.keep(s.last)
	}
	found.Seen = append(found.Seen, probing.Seen...)
	if !whole && err == nil {
		found.Tool.Limit = fmt.Sprintf("not all variants of its arguments were tried, "+
			"within %d calls and %d times --discovery-timeout", learn.MaxVariants, learn.VariantBudgets)
	}
	var operations []Operation
	for _, variant := range variants {
		operations = append(operations, Operation{history.OperationName(listed.Name, variant.Label), listed, variant.Known})
	}
	return operations, err
}

// withNewLateWrites is [untilResult], but keeps the later writes on routes that another call does not have.
func withNewLateWrites(whole, other *history.History) *history.History {
	h := untilResult(whole)
	for _, e := range whole.Exchanges[len(h.Exchanges):] {
		if !e.Reads() && !e.Unprompted && !e.TokenRequest && len(other.On(e.Route)) == 0 {
			h.Exchanges = append(h.Exchanges, e)
		}
	}
	return h
}

// ExploreOperation is Explore for an operation.
func (d *Discoverer) ExploreOperation(ctx context.Context, operation Operation) (*Found, error) {
	narrowed, listed := *d, operation.tool
	narrowed.operationOf, listed.Name = listed.Name, operation.Name
	narrowed.Known = func(client.Tool) *learn.Known { return operation.known }
	return narrowed.Explore(ctx, listed, false)
}

// Repeats reports whether two calls that succeeded make the same requests on fresh instances. On the used instance that
// tried the variants, a cache or telemetry may have made them seem to differ.
func (f *Found) Repeats(other *Found) bool {
	requests := func(f, other *Found) []string {
		return learn.Requests(withNewLateWrites(f.Tool.Healthy, other.Tool.Healthy).Exchanges)
	}
	writes := func(f *Found) int { return learn.MostWrites(untilResult(f.Tool.Healthy).Exchanges) }
	return f.Tool.Succeeded && other.Tool.Succeeded && slices.Equal(requests(f, other), requests(other, f)) && writes(f) <= writes(other)
}
