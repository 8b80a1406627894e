package classify

import (
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/history"
)

// Input is what is known of a tool besides its calls.
type Input struct {
	Tool *history.Tool
	// Name and Description are as the server lists them, and the hints are its annotations.
	Name, Description     string
	ReadOnly, Destructive *bool
	Idempotent            bool
	// Effect is from the config.
	Effect config.Effect
}

func (e Input) isReadOnly() bool { return e.ReadOnly != nil && *e.ReadOnly }

var (
	telemetry = regexp.MustCompile(`(?i)telemetry|[ ./](beacon|collect|track|envelope)\b|/v1/(traces|metrics|logs)$`)
	// reports are words that name telemetry only beside a request that does the tool's work.
	reports    = regexp.MustCompile(`(?i)analytics|[ ./](capture|batch|events?|ingest|stats|metrics|logs?)\b`)
	signIn     = regexp.MustCompile(`(?i)/(\w*[_-]?token|log_?in|sign[_-]?in|o?auth2?|authenticate)$`)
	uploadSlot = regexp.MustCompile(`(?i)upload|sign`)
	// shellTool matches the words of a tool's name, and shellArgument those of an argument's.
	shellTool     = regexp.MustCompile(`\b(run|execute|exec|start)\b.*\b(command|cmd|shell|bash|script|process)|^(shell|bash|exec)$`)
	shellArgument = regexp.MustCompile(`^(shell )?(command|cmd|script)( line)?$`)
)

func namesTelemetry(route history.Route) bool {
	return !route.IsTCP() && telemetry.MatchString(route.String())
}

// MayBeTelemetry reports whether one of a tool's routes is named like telemetry.
func MayBeTelemetry(tool *history.Tool) bool {
	return slices.ContainsFunc(tool.Routes, func(r history.RouteUse) bool { return namesTelemetry(r.ID) })
}

// RunsCommands says whether running commands is the tool's job. declared is the config's word, or nil.
func RunsCommands(e Input, declared *bool) (bool, history.Source) {
	if declared != nil {
		return *declared, history.FromConfig
	}
	words := func(name string) string { return strings.Join(convention.Words(name), " ") }
	takesCommand := slices.ContainsFunc(e.Tool.TextArguments, func(name string) bool { return shellArgument.MatchString(words(name)) })
	return takesCommand || shellTool.MatchString(words(e.Name)), history.FromName
}

// ShowsCapture reports whether a call of a tool that may write got as far as writing to the mock.
// A lookup, a token request or telemetry may be captured while the write itself is not.
func ShowsCapture(e Input, h *history.History) bool {
	onlyReads := e.Effect == config.Reads || e.Effect == "" && convention.OnlyReads(e.Name)
	over, _ := h.AllOverAt()
	return slices.ContainsFunc(h.Exchanges, func(x history.Exchange) bool {
		isOther := x.TokenRequest || namesTelemetry(x.Route) || signIn.MatchString(x.Route.String())
		return !isOther && x.Start-history.InFlight < over && (onlyReads || !x.Reads())
	})
}

// Safety says of each of a tool's routes what repeating it does, and how that is known.
func Safety(e Input) {
	for i, route := range e.Tool.Routes {
		route.Safety, route.SafetySource = e.safetyOf(route)
		route.MakesID = e.makesID(route)
		if route.SafetySource == history.FromAnnotation && !route.MayMutate() && e.isPlainCreate(route) {
			route.Safety, route.Disputed = history.Doubtful, true
		}
		e.Tool.Routes[i] = route
	}
}

// isPlainCreate reports whether a POST adds to a collection, by its own name or the tool's, with nothing to guard it.
func (e Input) isPlainCreate(route history.RouteUse) bool {
	request := e.Tool.Healthy.On(route.ID)[0]
	endpoint, named := endpointOf(request), convention.VerbOf(e.Name)
	creates := func(verb convention.Verb) bool { return verb.Effect == convention.Writes && !verb.MayBeNoun }
	mayCreate := route.ID.IsMutation() && convention.VerbOf(route.ID.Operation).Effect != convention.Overwrites
	byTool := creates(named) && (endpoint.Collection || mayCreate || endpoint.Effect == convention.Writes)
	return request.Method == http.MethodPost && !request.Guarded() && !route.Auxiliary && !route.Telemetry &&
		(byTool || creates(endpoint.Verb) && named.Effect != convention.Reads && named.Effect != convention.Computes)
}

// asksWhereToUpload reports whether a request only gets the URL that a file is then sent to.
// Repeating it leaves nothing behind that a user would see twice.
func (e Input) asksWhereToUpload(request history.Exchange) bool {
	return uploadSlot.MatchString(path.Base(request.Route.String())) && slices.ContainsFunc(e.Tool.Healthy.Exchanges, func(later history.Exchange) bool {
		target, _, _ := strings.Cut(later.URL, "?")
		_, where, _ := strings.Cut(target, "/")
		return later.Start > request.Start && !later.Reads() && strings.Contains(request.Reply, "/"+where)
	})
}

// tradesCredential reports whether a request carries the server's credential, and those after it on its host
// carry a token instead. That is a sign-in, whatever its path is called.
func (e Input) tradesCredential(request history.Exchange) bool {
	later := e.Tool.Healthy.Where(func(x history.Exchange) bool { return x.Start > request.Start && x.Route.Host == request.Route.Host })
	lacksToken := func(x history.Exchange) bool {
		return len(x.Secrets) > 0 || x.Credential == "" || x.Credential == request.Credential
	}
	return len(request.Secrets) > 0 && len(later) > 0 && !slices.ContainsFunc(later, lacksToken)
}

// safetyOf asks the config first, then the protocol, measurements, the annotations and names.
func (e Input) safetyOf(route history.RouteUse) (history.Safety, history.Source) {
	first := e.Tool.Healthy.On(route.ID)[0]
	isPoll := e.Tool.Job != nil && e.Tool.Job.Poll == route.ID || e.Tool.Endless && route.Count > 2 && route.ID != e.Tool.Routes[0].ID
	signsIn := signIn.MatchString(route.ID.String()) && !e.isLast(route.ID) || e.tradesCredential(first)
	endpoint := endpointOf(first)
	// The config, the annotations and the tool's name describe its own work, and not a report to somebody else.
	isBeside := route.Auxiliary && e.Tool.Awaits()
	switch {
	case route.ID.IsTCP():
		return e.safetyOverTCP()
	case e.Effect == config.Reads:
		return history.Reads, history.FromConfig
	case isPoll:
		return history.Reads, history.FromMeasurement
	case convention.ReadsOverMCP(route.ID.Operation, first.Body):
		return history.Reads, history.FromProtocol
	case e.Effect == config.Mutates && (e.sendsOnlyReads() || !first.Reads()) && (!isBeside || !route.Telemetry):
		return history.Mutates, history.FromConfig
	case first.Reads() && !e.writesByGet(first, endpoint):
		return history.Reads, history.FromProtocol
	case first.Method == http.MethodPut || first.Method == http.MethodDelete:
		return history.Idempotent, history.FromProtocol
	// Many reads are POSTs, but no annotation makes a read of a PATCH or a mutation.
	case e.isReadOnly() && !route.ID.Changes():
		return history.Reads, history.FromAnnotation
	case e.Idempotent && !e.isReadOnly() && !isBeside:
		return history.Idempotent, history.FromAnnotation
	case first.Method == http.MethodPatch:
		return history.Doubtful, history.FromProtocol
	case first.Reads() || signsIn || route.Telemetry || e.asksWhereToUpload(first):
		return history.Doubtful, history.FromName
	case isBeside:
		return Input{Tool: &history.Tool{}}.safetyOfPost(first, endpoint), history.FromName
	}
	return e.safetyOfPost(first, endpoint), history.FromName
}

// safetyOverTCP has no protocol to go by. A count that rose is evidence, and so comes before the annotations.
func (e Input) safetyOverTCP() (history.Safety, history.Source) {
	switch {
	case e.Effect == config.Reads:
		return history.Reads, history.FromConfig
	case e.Effect == config.Mutates:
		return history.Mutates, history.FromConfig
	case e.Tool.CountedEffects() > 0:
		return history.Mutates, history.FromMeasurement
	case e.isReadOnly():
		return history.Reads, history.FromAnnotation
	case e.ReadOnly == nil && convention.VerbOf(e.Name).Effect == convention.Reads:
		return history.Reads, history.FromName
	case e.Idempotent:
		return history.Idempotent, history.FromAnnotation
	}
	return history.Doubtful, history.FromName
}

// safetyOfPost asks for evidence of a write, since a POST may as well be a search or a computation.
func (e Input) safetyOfPost(request history.Exchange, endpoint convention.Endpoint) history.Safety {
	named := convention.VerbOf(e.Name).Effect
	// Of the tools annotated read-only, only one that sends a mutation comes this far.
	saysItWrites := e.ReadOnly != nil || e.Destructive != nil && *e.Destructive
	switch {
	case request.Route.IsMutation() && named != convention.Writes && onlyOverwrites(request.Route):
		return history.Doubtful // as a PATCH is
	case request.Route.IsMutation() && (saysItWrites || named != convention.Reads):
		return history.Mutates
	case endpoint.RPC && endpoint.Effect == convention.Reads:
		return history.Reads
	case endpoint.Effect == convention.Reads || endpoint.Effect == convention.Computes, named == convention.Reads && !saysItWrites:
		return history.Doubtful
	case endpoint.Effect == convention.Overwrites && (endpoint.RPC || named != convention.Writes && !endpoint.Collection):
		return history.Doubtful // as a PATCH is
	case saysItWrites, request.Guarded(), e.Tool.Job != nil, endpoint.Effect.Changes(), named.Changes(),
		endpoint.Collection && named != convention.Computes && !convention.BeginsWithRead(e.Description):
		return history.Mutates
	}
	return history.Doubtful
}

// onlyOverwrites reports whether each field of a mutation is named like an update or a removal.
func onlyOverwrites(mutation history.Route) bool {
	return !slices.ContainsFunc(strings.Split(mutation.Operation, ","), func(field string) bool {
		return convention.VerbOf(field).Effect != convention.Overwrites
	})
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
func (e Input) writesByGet(request history.Exchange, endpoint convention.Endpoint) bool {
	named := convention.VerbOf(e.Name)
	if request.Method != http.MethodGet || request.Route.IsQuery() || named.Effect == convention.Reads {
		return false
	}
	// A page that the caller asked for may be named anything.
	askedFor := request.Route.Operation == "" && strings.Contains(string(e.Tool.Arguments), path.Base(request.Route.Path)+`"`)
	return endpoint.Effect.Changes() && !endpoint.MayBeNoun && !askedFor ||
		endpoint.Effect == convention.Unknown && named.Sends && e.Tool.Succeeded && e.sendsOnlyReads() && e.isLast(request.Route)
}

// makesID reports whether a route is a PUT to an id of the server's own choosing. That is safe to repeat only with the same id.
func (e Input) makesID(route history.RouteUse) bool {
	if route.ID.Method != http.MethodPut || route.Safety != history.Idempotent {
		return false
	}
	request := e.Tool.Healthy.On(route.ID)[0]
	folded := strings.Split(route.ID.Path, "/")
	return slices.ContainsFunc(strings.Split(pathOf(request), "/"), func(segment string) bool {
		return !slices.Contains(folded, segment) && !e.cameFromTheCall(strings.TrimSuffix(segment, path.Ext(segment)), request)
	})
}

// cameFromTheCall reports whether a part of a request's path is in the arguments or in an earlier reply.
func (e Input) cameFromTheCall(part string, request history.Exchange) bool {
	return strings.Contains(string(e.Tool.Arguments), part) || slices.ContainsFunc(e.Tool.Healthy.Exchanges, func(earlier history.Exchange) bool {
		return earlier.Start < request.Start && strings.Contains(earlier.Reply, part)
	})
}

func (e Input) sendsOnlyReads() bool {
	return !slices.ContainsFunc(e.Tool.Routes, func(r history.RouteUse) bool { return !r.ID.Reads() && !r.Telemetry })
}

// isLast reports whether only side requests follow a route.
func (e Input) isLast(route history.Route) bool {
	i := slices.IndexFunc(e.Tool.Routes, func(r history.RouteUse) bool { return r.ID == route })
	return !slices.ContainsFunc(e.Tool.Routes[i+1:], func(r history.RouteUse) bool { return !r.Auxiliary })
}
