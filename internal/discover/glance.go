package discover

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// glancePatience is enough to see whether a call makes a request.
const glancePatience = 3 * time.Second

var errSeenEnough = errors.New("one call is enough")

// Glance makes only the first call that Explore would, and on a used instance, so that it takes milliseconds.
func (d *Discoverer) Glance(ctx context.Context, lease *pool.Lease, listed client.Tool) (seen *history.History, err error) {
	tool := &history.Tool{Name: d.Target.Secrets.Mask(listed.Name)}
	input := learn.Input{Tool: forLearning(listed), Replies: d.Target.Startup.ForTool(listed.Name), Seed: d.Seed}
	_, err = learn.Call(ctx, input, func(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (_ *history.History, err error) {
		task := rig.Recipe{Tool: tool, Name: listed.Name, Arguments: arguments, Replies: replies}.For(scenario.Healthy(tool))
		task.Patience, task.Impatient, task.Brief = min(glancePatience, d.Target.Config.CallTimeout), true, true
		if seen, err = lease.Call(ctx, task); err != nil {
			return nil, err
		}
		return nil, errSeenEnough
	})
	if errors.Is(err, errSeenEnough) {
		return seen, nil
	}
	return nil, err
}
