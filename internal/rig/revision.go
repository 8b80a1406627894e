package rig

import (
	"context"
	"fmt"

	"github.com/mcpconform/conform/internal/rig/client"
)

// startAsAsked starts the first rig on the revision that the config names, or else probes for the newest.
func (t *Target) startAsAsked(ctx context.Context) (*Rig, error) {
	asked := t.Config.Server.Protocol
	if asked == "" {
		return t.start(ctx, "", startPatience{idle: probePatience, real: t.startPatience()})
	}
	r, err := t.start(ctx, asked, t.usualStart())
	switch {
	case err != nil:
		return nil, fmt.Errorf("on revision %s of MCP, %w", asked, err)
	case r.session.Protocol != asked:
		defer r.Close()
		return nil, fmt.Errorf("the server does not speak revision %s of MCP, and offered %s instead",
			asked, r.session.Protocol)
	}
	return r, nil
}

// OlderRevision returns the revision with sessions that a server of the stateless era also speaks, or "". It takes a
// second rig, so it does not ask where there can be only one.
func (t *Target) OlderRevision(ctx context.Context) string {
	if t.Config.Server.Protocol != "" || t.Revision <= client.LastWithInitialize || t.Config.Upstream.Listen != "" {
		return ""
	}
	r, err := t.start(ctx, client.LastWithInitialize, t.usualStart())
	if err != nil {
		return ""
	}
	defer r.Close()
	return r.session.Protocol
}
