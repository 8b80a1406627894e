package fix

type places = map[Language][]string

// in makes the places of some top-level definitions in a file.
func in(file string, names ...string) []string {
	var all []string
	for _, name := range names {
		all = append(all, file+"#"+name)
	}
	return all
}

const (
	pythonClient     = "examples/fixes/python/shop.py"
	fastmcpServer    = "examples/fixes/fastmcp/after.py"
	typeScriptClient = "examples/fixes/typescript/shop.ts"
	typeScriptServer = "examples/fixes/typescript/after.ts"
	goRetry          = "reference/retry/retry.go"
)

var clients = map[Language]string{TypeScript: typeScriptClient, Python: pythonClient}

// table says which definitions show how to pass which checks. The examples have no jobs, files, tokens or caches, so
// only the reference has code for those.
var table = []struct {
	checks string
	places places
}{
	{"mutation.once mutation.outcome", places{
		Go:         append(in("reference/retry/attempt.go", "allowsRetry"), in(goRetry, "conclude")...),
		TypeScript: in(typeScriptClient, "networkError", "request"),
		Python:     in(pythonClient, "send", "request"),
	}},
	{"retry.bounded retry.transient retry.permanent retry.backoff retry.jitter retry-after.long server.cancel", places{
		Go:         append(in(goRetry, "do"), in("reference/retry/settings.go", "backoff")...),
		TypeScript: in(typeScriptClient, "request"),
		Python:     in(pythonClient, "request"),
	}},
	{"retry-after.honored retry-after.malformed", places{
		Go:         in("reference/retryafter/retryafter.go", "Parse"),
		TypeScript: in(typeScriptClient, "retryAfter", "request"),
		Python:     in(pythonClient, "retry_after", "request"),
	}},
	{"retry-after.surfaced", places{
		Go:         in("reference/fault/fault.go", "Result"),
		TypeScript: in(typeScriptClient, "ApiError", "retryAfter"),
		Python:     in(pythonClient, "ApiError", "retry_after"),
	}},
	{"fault.code fault.actionable fault.size fault.no-secret", places{
		Go:         in("reference/fault/http.go", "FromResponse", "FromNetwork"),
		TypeScript: in(typeScriptClient, "ApiError", "statusError", "networkError"),
		Python:     append(in(pythonClient, "ApiError", "status_error", "send"), in(fastmcpServer, "call")...),
	}},
	{"fault.reported fault.in-body reply.empty", places{
		Go:         in("reference/retry/json.go", "JSON"),
		TypeScript: in(typeScriptClient, "checkedBody"),
		Python:     in(pythonClient, "checked_body"),
	}},
	{"server.deadline server.responsive reply.complete mutation.late", places{
		Go:         in("reference/retry/attempt.go", "attempt"),
		TypeScript: in(typeScriptClient, "send"),
		Python:     in(pythonClient, "send"),
	}},
	{"progress.token progress.increasing progress.stops progress.emitted", places{
		Go:         in("reference/progress/progress.go", "Middleware", "send"),
		TypeScript: in(typeScriptServer, "heartbeat", "call"),
		Python:     append(in(pythonClient, "heartbeat"), in("examples/fixes/python/after.py", "get_order")...),
	}},
	{"server.parallel", places{
		TypeScript: in(typeScriptServer, "createOrder"),
		Python:     in(fastmcpServer, "create_order"),
	}},
	{"job.polling", places{Go: in("reference/poll/poll.go", "Until")}},
	{"auth.refresh", places{Go: in("reference/token/token.go", "Do", "replace")}},
	{"auth.caller", places{
		Go:         in("reference/bearer/bearer.go", "Protect", "verify"),
		TypeScript: in("examples/remote/typescript/server.mjs", "verifyAccessToken"),
	}},
	{"reply.size", places{
		Go:         in("reference/fault/size.go", "LimitSize"),
		TypeScript: in(typeScriptClient, "checkedBody"),
		Python:     in(pythonClient, "checked_body"),
	}},
	{"reply.redirect", places{Go: in("reference/retry/redirect.go", "CheckRedirect")}},
	{"url.refresh", places{Go: in("reference/signedurl/signedurl.go", "Do")}},
	{"cache.errors", places{Go: in("reference/cache/cache.go", "Read")}},
	{"path.ambiguous path.home", places{Go: in("reference/localpath/localpath.go", "Resolve")}},
}
