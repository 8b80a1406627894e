package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// instantServer answers initialize, whose id is 1, and costs next to nothing itself.
const instantServer = `read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{}}}'; read -r _; read -r _`

// measureRig times a sandbox, a mock, toxiproxy and a session from nothing to ready.
func measureRig() error {
	cfg := config.Default()
	cfg.Server.Command = []string{"sh", "-c", instantServer}
	target, err := rig.NewTarget(cfg, history.InSandbox, secret.Find(cfg.Server))
	if err != nil {
		return err
	}
	target.Launch, target.Inherited, target.Revision = box.Sandbox, rig.CallerEnvironment(), "2025-06-18"
	var times []time.Duration
	for range 51 {
		began := time.Now()
		started, err := target.Start(context.Background())
		if err != nil {
			return err
		}
		times = append(times, time.Since(began))
		started.Close()
	}
	slices.Sort(times)
	fmt.Printf("rig: ready in %.1f ms at the median of %d, and %.1f ms at worst\n",
		times[len(times)/2].Seconds()*1000, len(times), times[len(times)-1].Seconds()*1000)
	return nil
}
