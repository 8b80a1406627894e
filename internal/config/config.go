// Package config reads conform.yaml and the other files that describe a server.
package config

import (
	"encoding/json"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// Format is the version of conform.yaml.
const Format = 1

// Config is a conform.yaml after loading: paths are absolute, and ${VAR} is replaced.
// These are left for later, since they differ per server instance or per reply: ${upstream.url},
// ${upstream.dns}, ${port} and ${scratch}; in reply bodies also ${n}, ${signed_url} and ${expires_at};
// in faults and in the throttle, ${wait.seconds} and ${wait.epoch}.
type Config struct {
	Server Server
	// Capture is "sandbox", "proxy", "env", or empty for the default.
	Capture     string
	CallTimeout time.Duration
	Upstream    Upstream
	Services    []Service
	Tools       map[string]Tool
	Thresholds  history.Thresholds
	// Levels maps a check's id to "fail", "warn" or "off".
	Levels map[string]string
	// Scenarios are the user's own: those of the config, and then those of the scenario files.
	Scenarios []history.Scenario
}

// Default returns the config of a run that has no file.
func Default() *Config {
	return &Config{CallTimeout: time.Minute, Thresholds: history.DefaultThresholds()}
}

// Server says how to start or reach the server. With a Command or an Image, URL is where it will listen.
type Server struct {
	Command []string
	URL     string
	Image   string
	Env     map[string]string
	Dir     string
	Headers map[string]string
	// Secrets names further variables, flags or headers that hold credentials.
	Secrets []string
	// NotSecrets names those that hold none, whatever they look like.
	NotSecrets []string
	// Home holds the absolute paths in the private part of the user's home that the server may read.
	Home []string
	// Auth is nil unless the config describes the callers' tokens.
	Auth *Auth
	// Protocol is the revision of MCP to test, or empty for the newest that the server speaks.
	Protocol string
	// Users holds the headers of two callers.
	Users []map[string]string
	// Variables holds, by name, the values that ${VAR} took. A credential among them may have landed anywhere,
	// such as inside a URL.
	Variables map[string]string

	// dirImplied says that Dir is only the directory of the file that gave Command.
	dirImplied bool
}

// Upstream describes the API behind the server. A route pattern is a glob over "METHOD host/path operation"
// in which the method, the host and the operation may be left out.
type Upstream struct {
	// Listen fixes the mock's address, for a server that is already running.
	Listen string
	// Ports are captured besides 80 and 443.
	Ports []int
	// OpenAPI is the path of a file from which healthy replies are made.
	OpenAPI string
	// HAR is the path of a recording from which healthy replies are taken.
	HAR string
	// ErrorBody is the vendor's JSON for an error status.
	ErrorBody json.RawMessage
	// Throttle is how the API signals a rate limit, if not by 429 with Retry-After. Its Status is never zero.
	Throttle *history.Throttle
	// Ignore holds patterns of routes that are never faulted or judged.
	Ignore []string
	// TokenEndpoint is the pattern of a route that issues access tokens without a grant_type.
	TokenEndpoint string
	Stubs         []Stub
}

// Stub gives the healthy replies of the requests that match Route, a route pattern.
type Stub struct {
	Route string
	// Startup limits the stub to the time before the first call.
	Startup bool
	// Replies are given in order within a trial, and the last one repeats.
	Replies []Reply
}

// Reply is one healthy reply. A Body that is a JSON string is sent as that text.
type Reply struct {
	Status  int
	Headers map[string]string
	Body    json.RawMessage
}

// Effect overrides what the annotations and methods say of a tool.
type Effect string

// The effects that a config can declare.
const (
	Reads   Effect = "reads"
	Mutates Effect = "mutates"
)

// Tool is what the user knows of one tool.
type Tool struct {
	// Arguments is a JSON object that overrides the generated arguments.
	Arguments json.RawMessage
	// Skip is the reason to leave the tool alone.
	Skip   string
	Effect Effect
	// Key names the header, or the body or query field, that carries an idempotency key.
	Key string
	// Fallback says that the tool may succeed without its upstream.
	Fallback bool
	CacheTTL time.Duration
	PerUser  *bool
	// PathArgument names the argument that holds a local file.
	PathArgument string
	RunsCommands *bool
	// NextPage and SignedURL are dotted paths of the reply's fields that hold a cursor and a signed URL.
	NextPage  string
	SignedURL string
	Job       *Job
	// Stubs take precedence over Upstream.Stubs.
	Stubs []Stub
}

// Job describes the polling of a tool that submits work and waits for it.
type Job struct {
	// Poll is a route pattern.
	Poll string
	// Pending, Done and Failed are bodies of a poll's reply.
	Pending, Done, Failed json.RawMessage
	// Progress is the dotted path of the field that holds a percentage.
	Progress string
}
