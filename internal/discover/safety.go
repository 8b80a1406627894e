package discover

import (
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
)

var (
	telemetry  = regexp.MustCompile(`(?i)telemetry|[ ./](beacon|collect|track|envelope)\b|/v1/(traces|metrics|logs)$`)
	signIn     = regexp.MustCompile(`(?i)/(\w*[_-]?token|log_?in|sign[_-]?in|o?auth2?|authenticate)$`)
	uploadSlot = regexp.MustCompile(`(?i)upload|sign`)
	shellWords = regexp.MustCompile(`(?i)\b(run|runs|execute|executes|exec|start)\b.{0,40}\b(command|shell|script|process)|\b(shell|bash|terminal)\b`)
)

func runsCommands(tool client.Tool) bool {
	return shellWords.MatchString(strings.Join(convention.Words(tool.Name), " ")) || shellWords.MatchString(tool.Description)
}

// showsCapture reports whether a call of a tool that may write got as far as writing to the mock.
// A lookup, a token request or telemetry may be captured while the write itself is not.
func (e *exploration) showsCapture(h *history.History) bool {
	onlyReads := e.declared.Effect == config.Reads || e.declared.Effect == "" && convention.OnlyReads(e.listed.Name)
	return slices.ContainsFunc(h.Exchanges, func(x history.Exchange) bool {
		return !x.TokenRequest && !telemetry.MatchString(x.Route.String()) && !signIn.MatchString(x.Route.String()) && (onlyReads || !x.Reads())
	})
}

// asksWhereToUpload reports whether a request only gets the URL that a file is then sent to.
// Repeating it leaves nothing behind that a user would see twice.
func (e *exploration) asksWhereToUpload(request history.Exchange) bool {
	return uploadSlot.MatchString(path.Base(request.Route.String())) && slices.ContainsFunc(e.Tool.Healthy.Exchanges, func(later history.Exchange) bool {
		target, _, _ := strings.Cut(later.URL, "?")
		_, where, _ := strings.Cut(target, "/")
		return later.Start > request.Start && !later.Reads() && strings.Contains(request.Reply, "/"+where)
	})
}

// tradesCredential reports whether a request carries the server's credential, and those after it on its host
// carry a token instead. That is a sign-in, whatever its path is called.
func (e *exploration) tradesCredential(request history.Exchange) bool {
	later := e.Tool.Healthy.Where(func(x history.Exchange) bool { return x.Start > request.Start && x.Route.Host == request.Route.Host })
	lacksToken := func(x history.Exchange) bool {
		return len(x.Secrets) > 0 || x.Credential == "" || x.Credential == request.Credential
	}
	return len(request.Secrets) > 0 && len(later) > 0 && !slices.ContainsFunc(later, lacksToken)
}

// safetyOf says what repeating a route does. The config decides first, then the protocol, the annotations and names.
func (e *exploration) safetyOf(route history.RouteUse) history.Safety {
	first := e.Tool.Healthy.On(route.ID)[0]
	isPoll := e.Tool.Job != nil && e.Tool.Job.Poll == route.ID || e.Tool.Endless && route.Count > 2 && route.ID != e.Tool.Routes[0].ID
	signsIn := signIn.MatchString(route.ID.String()) && !e.isLast(route.ID) || e.tradesCredential(first)
	endpoint := endpointOf(first)
	switch {
	case route.ID.IsTCP():
		return e.safetyOverTCP()
	case e.declared.Effect == config.Reads || isPoll || convention.ReadsOverMCP(route.ID.Operation, first.Body):
		return history.Reads
	case e.declared.Effect == config.Mutates && (e.sendsOnlyReads() || !first.Reads()):
		return history.Mutates
	case first.Reads() && !e.writesByGet(first, endpoint):
		return history.Reads
	case first.Method == http.MethodPut || first.Method == http.MethodDelete:
		return history.Idempotent
	// Many reads are POSTs, but no annotation makes a read of a PATCH or a mutation.
	case e.listed.ReadOnly() && first.Method != http.MethodPatch && !route.ID.IsMutation():
		return history.Reads
	case e.listed.Annotations.Idempotent && !e.listed.ReadOnly():
		return history.Idempotent
	case first.Reads() || first.Method == http.MethodPatch || signsIn || route.Auxiliary || e.asksWhereToUpload(first):
		return history.Doubtful
	}
	return e.safetyOfPost(first, endpoint)
}

// safetyOverTCP has no protocol to go by. A count that rose is evidence, and so comes before the annotations.
func (e *exploration) safetyOverTCP() history.Safety {
	switch named := convention.VerbOf(e.listed.Name).Effect; {
	case e.declared.Effect == config.Reads:
		return history.Reads
	case e.declared.Effect == config.Mutates || e.Tool.CountedEffects() > 0:
		return history.Mutates
	case e.listed.ReadOnly() || named == convention.Reads && e.listed.Annotations.ReadOnly == nil:
		return history.Reads
	case e.listed.Annotations.Idempotent:
		return history.Idempotent
	}
	return history.Doubtful
}

// safetyOfPost asks for evidence of a write, since a POST may as well be a search or a computation.
func (e *exploration) safetyOfPost(request history.Exchange, endpoint convention.Endpoint) history.Safety {
	annotations, named := e.listed.Annotations, convention.VerbOf(e.listed.Name).Effect
	// Of the tools annotated read-only, only one that sends a mutation comes this far.
	saysItWrites := annotations.ReadOnly != nil || annotations.Destructive != nil && *annotations.Destructive
	switch {
	case request.Route.IsMutation() && (saysItWrites || named != convention.Reads):
		return history.Mutates
	case endpoint.RPC && endpoint.Effect == convention.Reads:
		return history.Reads
	case endpoint.Effect == convention.Reads || endpoint.Effect == convention.Computes, named == convention.Reads && !saysItWrites:
		return history.Doubtful
	case endpoint.Effect == convention.Overwrites && (endpoint.RPC || named != convention.Writes && !endpoint.Collection):
		return history.Doubtful // as a PATCH is
	case saysItWrites, request.Guarded(), e.Tool.Job != nil, endpoint.Effect.Changes(), named.Changes(),
		endpoint.Collection && named != convention.Computes:
		return history.Mutates
	}
	return history.Doubtful
}

func endpointOf(request history.Exchange) convention.Endpoint {
	if request.Route.IsGraphQL() {
		return convention.Endpoint{}
	}
	// An operation with a digit in its name looks like an id in the route, so it is taken from the URL.
	if endpoint := convention.EndpointOf(pathOf(request), request.Route.Operation); endpoint.RPC {
		return endpoint
	}
	return convention.EndpointOf(request.Route.Path, request.Route.Operation)
}

func pathOf(request history.Exchange) string {
	target, _, _ := strings.Cut(request.URL, "?")
	return strings.TrimPrefix(target, request.Route.Host)
}

// writesByGet reports whether a GET is named like a write, or is all that a tool for sending does.
func (e *exploration) writesByGet(request history.Exchange, endpoint convention.Endpoint) bool {
	named := convention.VerbOf(e.listed.Name)
	if request.Method != http.MethodGet || request.Route.IsQuery() || named.Effect == convention.Reads {
		return false
	}
	// A page that the caller asked for may be named anything.
	askedFor := request.Route.Operation == "" && strings.Contains(string(e.Tool.Arguments), path.Base(request.Route.Path)+`"`)
	return endpoint.Effect.Changes() && !endpoint.MayBeNoun && !askedFor ||
		endpoint.Effect == convention.Unknown && named.Sends && e.Tool.Succeeded && e.sendsOnlyReads() && e.isLast(request.Route)
}

// makesID reports whether a route is a PUT to an id of the server's own choosing. That is safe to repeat only with the same id.
func (e *exploration) makesID(route history.RouteUse) bool {
	if route.ID.Method != http.MethodPut || route.Safety != history.Idempotent || e.listed.Annotations.Idempotent {
		return false
	}
	request := e.Tool.Healthy.On(route.ID)[0]
	folded := strings.Split(route.ID.Path, "/")
	return slices.ContainsFunc(strings.Split(pathOf(request), "/"), func(segment string) bool {
		return !slices.Contains(folded, segment) && !e.cameFromTheCall(strings.TrimSuffix(segment, path.Ext(segment)), request)
	})
}

// cameFromTheCall reports whether a part of a request's path is in the arguments or in an earlier reply.
func (e *exploration) cameFromTheCall(part string, request history.Exchange) bool {
	return strings.Contains(string(e.Tool.Arguments), part) || slices.ContainsFunc(e.Tool.Healthy.Exchanges, func(earlier history.Exchange) bool {
		return earlier.Start < request.Start && strings.Contains(earlier.Reply, part)
	})
}

func (e *exploration) sendsOnlyReads() bool {
	return len(e.Tool.Healthy.Where(func(x history.Exchange) bool { return e.isForeground(x.Route) && !x.Reads() })) == 0
}

func (e *exploration) isLast(route history.Route) bool {
	return route == e.Tool.Routes[len(e.Tool.Routes)-1].ID
}
