// Package reply makes the healthy replies of the mock upstream: from the config, a recording or an OpenAPI file,
// from conventions such as OAuth and GraphQL, and from what discovery has learned.
package reply

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// Plan says how to answer every request. It is immutable, so goroutines may share it.
type Plan struct {
	toolNamed     func(string) config.Tool
	tokenEndpoint *pattern
	api           *openAPI
	recording     *recording
	errorBody     json.RawMessage
	upstreamStubs []stub
	stubsByTool   map[string][]stub
	tokens        *tokenBook // shared, since a server keeps its token from one trial to the next

	// These are set by ForTool.
	toolName  string
	tool      config.Tool
	toolStubs []stub
	poll      *pattern

	learned Learned
	// guessed holds, by route, the last body that this plan made up.
	guessed *sync.Map
}

type stub struct {
	config.Stub
	pattern *pattern
	used    *atomic.Bool
}

// Learned is what discovery has found out about the replies that a server accepts. A discovery file stores it.
type Learned struct {
	// Seed varies the ids in replies as it does those in arguments.
	Seed uint64 `json:"seed,omitzero"`
	// Shapes replace replies that the server refused, by route id. They never replace one from the config.
	Shapes map[history.Route]Shape `json:"shapes,omitempty"`
	// Default, if it is set, replaces the generic reply.
	Default *Shape `json:"default,omitzero"`
	// Lists name the GraphQL fields that hold a list, although their names do not say so.
	Lists []string `json:"lists,omitzero"`
	// Words are the statuses of a job.
	Words Words `json:"words,omitzero"`
	// Poll is the id of a route that is asked until it reports Words.Done.
	// Submitted says that the tool started the work that it waits for, which makes that a job.
	Poll      history.Route `json:"poll,omitzero"`
	Submitted bool          `json:"submitted,omitzero"`
	// Unhurried makes the first poll of a trial report Words.Pending, to see whether the server asks again.
	Unhurried bool `json:"unhurried,omitzero"`
	// Probe lists the statuses to offer in turn to a request that is repeated.
	Probe []string `json:"probe,omitzero"`
	// Issuer is the id of the route whose reply holds the signed URL, once that is known.
	Issuer history.Route `json:"issuer,omitzero"`
	// Gzipped is the route whose reply the server unpacks.
	Gzipped history.Route `json:"gzipped,omitzero"`
	// Stateless makes replies ignore earlier writes.
	Stateless bool  `json:"stateless,omitzero"`
	Pages     Pages `json:"pages,omitzero"`
}

// Shape is one reply. As in a stub, the body may hold placeholders, and a JSON string is sent as that text.
type Shape struct {
	Status int             `json:"status,omitzero"`
	Body   json.RawMessage `json:"body,omitzero"`
}

// New returns the plan for a server's start-up.
func New(cfg *config.Config) (*Plan, error) {
	plan := &Plan{toolNamed: cfg.Tool, errorBody: cfg.Upstream.ErrorBody, tokens: new(tokenBook), upstreamStubs: compileStubs(cfg.Upstream.Stubs)}
	plan.stubsByTool = map[string][]stub{}
	for name, tool := range cfg.Tools {
		plan.stubsByTool[name] = compileStubs(tool.Stubs)
	}
	plan.learned.Words = WordsFor("completed", nil)
	if cfg.Upstream.TokenEndpoint != "" {
		plan.tokenEndpoint = compile(cfg.Upstream.TokenEndpoint)
	}
	if cfg.Upstream.OpenAPI != "" {
		api, err := loadOpenAPI(cfg.Upstream.OpenAPI)
		if err != nil {
			return nil, err
		}
		plan.api = api
	}
	if cfg.Upstream.HAR != "" {
		recorded, err := loadRecording(cfg.Upstream.HAR)
		if err != nil {
			return nil, err
		}
		plan.recording = recorded
	}
	return plan, nil
}

func compileStubs(stubs []config.Stub) []stub {
	var compiled []stub
	for _, s := range stubs {
		if len(s.Replies) > 0 {
			compiled = append(compiled, stub{s, compile(s.Route), new(atomic.Bool)})
		}
	}
	return compiled
}

// UnusedStubs names the stubs that have answered no request: those of the upstream, and of the tools that were called.
func (p *Plan) UnusedStubs(tools []history.Tool) []string {
	var unused []string
	add := func(owner string, stubs []stub) {
		for _, s := range stubs {
			if !s.used.Load() {
				unused = append(unused, strconv.Quote(s.Route)+" of "+owner)
			}
		}
	}
	add("the upstream", p.upstreamStubs)
	for _, tool := range tools {
		if tool.Called {
			add("the tool "+strconv.Quote(tool.Name), p.stubsByTool[tool.Name])
		}
	}
	return unused
}

// ForTool returns the plan for calls of one tool or operation.
func (p *Plan) ForTool(name string) *Plan {
	plan := *p
	plan.toolName, plan.tool = name, p.toolNamed(name)
	plan.toolStubs = p.stubsByTool[name]
	if tool := history.ToolOf(name); tool != name {
		plan.toolStubs = slices.Concat(plan.toolStubs, p.stubsByTool[tool])
	}
	plan.upstreamStubs = slices.DeleteFunc(slices.Clone(p.upstreamStubs), func(s stub) bool { return s.Startup })
	plan.poll = nil
	if plan.tool.Job != nil {
		plan.poll = compile(plan.tool.Job.Poll)
	}
	return &plan
}

// Learn returns a plan with what change does to a copy of this one's knowledge.
func (p *Plan) Learn(change func(*Learned)) *Plan {
	plan := *p
	plan.learned.Shapes = map[history.Route]Shape{}
	maps.Copy(plan.learned.Shapes, p.learned.Shapes)
	change(&plan.learned)
	plan.guessed = new(sync.Map)
	return &plan
}

// Guessed returns the last body that a plan from Learn made up for a route, or nil. Unlike the reply in a History it is
// never cut short, and has no offer of a next page.
func (p *Plan) Guessed(route history.Route) json.RawMessage {
	if p.guessed == nil {
		return nil
	}
	stored, _ := p.guessed.Load(route)
	body, _ := stored.(json.RawMessage)
	return body
}

// Learned returns what the plan has been taught. The caller must not change it.
func (p *Plan) Learned() Learned { return p.learned }

// shapeOnAnotherHost serves a fallback host, which a server turns to only after a fault, and so never in discovery.
func (l Learned) shapeOnAnotherHost(route history.Route) (shape Shape, found bool) {
	var first string
	for other, candidate := range l.Shapes {
		if other.OnAnyHost() == route.OnAnyHost() && (!found || other.Host < first) {
			shape, first, found = candidate, other.Host, true
		}
	}
	return shape, found
}

// DiffersOn reports whether two plans for one tool may answer a route differently.
func (p *Plan) DiffersOn(other *Plan, route history.Route) bool {
	on := func(l Learned) string {
		shape, learned := l.Shapes[route]
		l.Shapes = nil
		if learned {
			l.Default = &shape
		}
		return string(sample.Encode(l))
	}
	return on(p.learned) != on(other.learned)
}

// Fixed reports whether the search cannot change the reply to an exchange, such as a stub, a token or a download.
func (p *Plan) Fixed(e history.Exchange) bool {
	t := routeTarget(e.Route)
	stubbed := findStub(p.toolStubs, t) != nil || findStub(p.upstreamStubs, t) != nil
	declared := p.poll.matches(t) && p.tool.Job.Done != nil
	overMCP := e.Route.Operation == convention.MCPToolCall || convention.ReadsOverMCP(e.Route.Operation, e.Body)
	return stubbed || declared || overMCP || e.Service != "" || e.TokenRequest || p.tokenEndpoint.matches(t) ||
		IsFile(e) && e.Reads() || p.Recorded(e.Route)
}

// findStub prefers a match of the request as it was sent, so that stubs can tell ids apart.
func findStub(stubs []stub, t target) *stub {
	for _, matches := range []func(*pattern, target) bool{(*pattern).matchesExactly, (*pattern).matches} {
		if i := slices.IndexFunc(stubs, func(s stub) bool { return matches(s.pattern, t) }); i >= 0 {
			return &stubs[i]
		}
	}
	return nil
}

// Job says which route of a healthy run polls the tool's job, or returns nil.
func (p *Plan) Job(h *history.History) *history.Job {
	for _, e := range exchanges(h) {
		switch {
		case p.poll.matches(routeTarget(e.Route)):
			return &history.Job{Poll: e.Route, Declared: true}
		case p.poll == nil && p.learned.Submitted && e.Route == p.learned.Poll:
			return &history.Job{Poll: e.Route, Declared: p.Recorded(e.Route)}
		}
	}
	return nil
}

// Download says on which routes a healthy run got a signed URL and used it, or returns nil.
func (p *Plan) Download(h *history.History) *history.Download {
	all := exchanges(h)
	for i, fetch := range all {
		if !IsFile(fetch) || !strings.Contains(fetch.URL, expiresField+"=") {
			continue
		}
		path, _, _ := strings.Cut(fetch.URL[strings.Index(fetch.URL, sample.FilePrefix):], "?")
		for _, issuer := range slices.Backward(all[:i]) {
			if strings.Contains(issuer.Reply, path) {
				return &history.Download{Issuer: issuer.Route, Fetch: fetch.Route, Upload: !fetch.Reads()}
			}
		}
	}
	return nil
}

// IsFile reports whether an exchange is with a URL that an earlier reply gave out.
func IsFile(e history.Exchange) bool { return isFilePath(routeTarget(e.Route).path) }

// WasIssued reports whether an exchange is with a URL that an earlier reply gave out, or with one built on it.
func WasIssued(e history.Exchange) bool {
	return "https://"+e.Route.Host == anyHost || strings.HasPrefix(e.Route.Path, sample.FilePrefix)
}

func exchanges(h *history.History) []history.Exchange {
	if h == nil {
		return nil
	}
	return h.Where(func(history.Exchange) bool { return true })
}
