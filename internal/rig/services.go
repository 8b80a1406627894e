package rig

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream"
)

func (r *Rig) startServices(ctx context.Context) error {
	r.onClose(func() error { r.services.Close(); return nil })
	patience := r.target.startPatience()
	if r.target.Revision != "" {
		patience *= 4 // they are known to start, so a delay is the machine's doing
	}
	for _, spec := range r.target.Services {
		if err := r.services.Add(ctx, spec, patience, r.box.Listen); err != nil {
			return err
		}
	}
	return nil
}

// httpPorts are the ports on which the mock answers.
func (t *Target) httpPorts() []int {
	ports := append([]int{80, 443}, t.Config.Upstream.Ports...)
	for _, spec := range t.Services {
		if ports = slices.DeleteFunc(ports, func(port int) bool { return port == spec.Port }); spec.HTTP {
			ports = append(ports, spec.Port)
		}
	}
	slices.Sort(ports)
	return ports
}

// withServices adds the requests to TCP services to those of the mock, in order of time.
func (r *Rig) withServices(exchanges []history.Exchange, origin time.Time) []history.Exchange {
	more := slices.DeleteFunc(r.services.Exchanges(origin), func(e history.Exchange) bool { return r.upstream.Ignores(e.Route) })
	if len(more) == 0 {
		return exchanges
	}
	exchanges = append(exchanges, more...)
	slices.SortStableFunc(exchanges, func(a, b history.Exchange) int { return cmp.Compare(a.Start, b.Start) })
	return exchanges
}

// setServiceNetwork spares the services that the trial's tools do not use, since a change drops their connections.
// For that reason too, a tool that also speaks HTTP has only that slowed.
func (t *trialRun) setServiceNetwork(network history.Network) error {
	dropped, err := t.services.SetNetwork(network.Refuse, upstream.ToxicsOf(network), func(route history.Route) bool {
		return !t.upstream.Ignores(route) && (t.StartsServer() || slices.ContainsFunc(t.Recipes, func(r Recipe) bool {
			_, uses := r.Tool.Route(route)
			return uses && (network.Refuse || r.Tool.OnlyTCP())
		}))
	})
	t.dropped = t.dropped || dropped
	return err
}

func (t *trialRun) heal() error {
	t.services.Heal()
	return cmp.Or(t.upstream.Heal(), t.setServiceNetwork(history.Network{}))
}

// countEffects gives the latest call the effects that the services have gained since the last count.
// While a call is under way, it counts nothing.
func (t *trialRun) countEffects(final bool) error {
	if t.Brief || !final && slices.ContainsFunc(t.calls, func(c *call) bool { return !c.request.Over() }) {
		return nil
	}
	now, err := t.services.Effects(t.ctx)
	if now == nil {
		return err
	}
	uncounted := slices.DeleteFunc(slices.Clone(t.calls[t.countedCalls:]), func(c *call) bool { return c.Role != history.Subject })
	if len(uncounted) == 1 {
		uncounted[0].Effects = new(*now - t.effects)
	}
	t.effects, t.countedCalls = *now, len(t.calls)
	return nil
}
