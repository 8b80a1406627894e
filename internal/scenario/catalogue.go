package scenario

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

type fault = mockupstream.Fault

// untilTimeout is the wait of a scenario that may take the whole call timeout.
const untilTimeout = time.Hour

// All returns the catalogue, in the order in which results are given.
func All() []Scenario {
	return slices.Concat(
		[]Scenario{Healthy}, mutations(), retries(), retryAfters(), faults(), slowness(), jobs(), sessions(), inputs(),
	)
}

func once(faults ...fault) mockupstream.Script { return mockupstream.Script{Faults: faults} }

func forever(faults ...fault) mockupstream.Script {
	return mockupstream.Script{Faults: faults, Forever: true}
}

func mayMutate(_ *history.Tool, route history.RouteUse) bool { return route.MayMutate() }

func succeeded(tool *history.Tool, _ *history.Run) bool { return tool.Succeeded }

func retried(_ *history.Tool, route history.RouteUse) bool { return route.Backoff > 0 }

func useRetriedStatus(trial *Trial, route history.RouteUse, _ history.Settings) {
	trial.Script.Faults[0].Status = route.RetriedStatus
}
