package scenario

import (
	"encoding/json"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// This file has the shorthand in which the catalogue is written.

type (
	steps = history.Steps
	step  = history.Step
	fault = history.Fault
)

const (
	eachTool   = "*"
	aimedRoute = history.AimedRoute
)

var (
	call       = step{Call: eachTool}
	startCall  = step{Call: eachTool, Background: true}
	awaitFault = step{Await: history.AwaitFault}
	cancel     = step{Cancel: true}
	heal       = step{Heal: true}
)

// once gives the aimed route these faults, and then lets it be healthy.
func once(faults ...fault) step {
	return step{Inject: &history.Injection{Route: aimedRoute, Faults: faults}}
}

// forever repeats the last fault on the aimed route.
func forever(faults ...fault) step {
	return step{Inject: &history.Injection{Route: aimedRoute, Faults: faults, Forever: true}}
}

// everywhere gives every foreground request the fault.
func everywhere(f fault) step {
	return step{Inject: &history.Injection{Faults: []fault{f}, Forever: true}}
}

func replies(changed history.Replies) step { return step{Inject: &history.Injection{Replies: changed}} }

func network(n history.Network) step { return step{Network: &n} }

func sleep(d time.Duration) step { return step{Sleep: history.Duration(d)} }

func seconds(n int) history.Duration { return history.Duration(time.Duration(n) * time.Second) }

// jsonOf encodes strings and maps of them, which cannot fail.
func jsonOf[T string | map[string]string | map[string]json.RawMessage](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

func retried(_ *history.Tool, route history.RouteUse) bool { return route.RetriedStatus != 0 }

func useRetriedStatus(trial *Trial, route history.RouteUse, _ history.Settings) {
	trial.firstFault().Status = route.RetriedStatus
}
