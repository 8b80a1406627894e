package reference

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/cache"
	"github.com/mcpconform/conform/reference/dnsfallback"
	"github.com/mcpconform/conform/reference/settings"
	"github.com/mcpconform/conform/reference/signedurl"
)

// tools holds what the handlers share.
type tools struct {
	api      *api
	settings settings.Settings
	results  *cache.Cache
	links    *signedurl.Store[resultKey, resultLink]
	fallback dnsfallback.Fallback
}

func (t *tools) addTo(s *mcp.Server) {
	mcp.AddTool(s, reads("get_job", "Read the state of a job."), budgeted(t, t.getJob))
	mcp.AddTool(s, reads("list_jobs", "List the jobs, newest first."), budgeted(t, t.listJobs))
	mcp.AddTool(s, writes("create_job", "Start a job that converts the media at a URL."), budgeted(t, t.createJob))
	mcp.AddTool(s, writes("create_transcript", "Start a job that transcribes the media at a URL."), budgeted(t, t.createTranscript))
	mcp.AddTool(s, writes("tag_job", "Add a tag to a job."), budgeted(t, t.tagJob))
	mcp.AddTool(s, writes("process_file", "Upload a local media file, and wait until it is converted."), t.processFile)
	mcp.AddTool(s, reads("download_result", "Download the output of a finished job."), t.downloadResult)
	mcp.AddTool(s, reads("get_account", "Read the caller's account and remaining credit."), budgeted(t, t.getAccount))
	mcp.AddTool(s, reads("lookup_dns", "Look up the IPv4 addresses of a domain."), t.lookupDNS)
	mcp.AddTool(s, reads("lookup_whois", "Look up the registration of a domain."), budgeted(t, t.lookupWhois))
	mcp.AddTool(s, reads("lookup_tls", "Look up the TLS certificate of a domain."), budgeted(t, t.lookupTLS))
}

func reads(name, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
}

func writes(name, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}}
}

// budget makes the requests of one call share one budget, however many pages, tokens or URLs it takes.
func (t *tools) budget(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, t.settings.Retry.Budget)
}

// budgeted turns a function with structured output into a tool handler that runs within the time budget.
func budgeted[In, Out any](t *tools, f func(context.Context, caller, In) (Out, error)) mcp.ToolHandlerFor[In, Out] {
	return func(ctx context.Context, req *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		ctx, cancel := t.budget(ctx)
		defer cancel()
		out, err := f(ctx, callerOf(req), in)
		return nil, out, err
	}
}
