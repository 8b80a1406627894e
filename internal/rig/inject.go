package rig

import (
	"slices"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/reply"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/mockupstream"
)

func (t *trialRun) arm() error {
	options := reply.Options{BaseURL: t.baseURL, Replies: t.Replies}
	t.mock.Reset(mockupstream.Behaviour{
		Healthy: t.subject.Replies.Responder(options), KeyNames: t.subject.KeyNames,
		// Clients resend by themselves on a reused connection, so only the scenario about that gets one.
		CloseConnections: t.Client != scenario.CallAfterWarmup,
	})
	if t.Client != scenario.CallAfterWarmup {
		t.inject()
	}
	switch {
	case t.Refuse:
		t.proxy.Refuse()
	case len(t.Toxics) > 0:
		if err := t.proxy.Set(t.Toxics...); err != nil {
			return err
		}
	default:
		return nil
	}
	sleep(t.ctx, 5*glance) // for the server to notice that its idle connections are gone
	return nil
}

// inject spares what is not judged. A script without routes also meets one that the healthy run did not use,
// such as a fallback.
func (t *trialRun) inject() {
	script := t.ScriptWith(t.target.Config.Upstream.ErrorBody)
	script.Except = func(request *mockupstream.Request) bool {
		return slices.Contains(t.Tool.Background, history.ParseRoute(request.Route)) || t.target.ignores(request.Route) || t.target.issuesTokens(request)
	}
	t.mock.Inject(script)
}

func (t *trialRun) fired(h *history.History) bool {
	switch {
	case t.Refuse:
		// Where a refusal cannot be seen, a fresh instance must have tried all the same.
		return len(h.Refusals) > 0 || !t.refusals.watched && (h.Fresh || h.Result().Failed())
	case t.Client == scenario.CallWithShellText:
		return true
	case len(t.Script.Faults) > 0:
		return len(h.Faulted()) > 0
	case !t.Route.IsZero():
		return len(h.On(t.Route)) > 0 || t.Kind == history.SignedURL && len(h.Exchanges) > 0
	case len(t.Toxics) > 0:
		return len(h.Exchanges) > 0
	}
	return true
}
