package discover

import (
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/client"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
)

var (
	readVerbs  = strings.Fields("get list search query find read describe fetch retrieve lookup")
	writeVerbs = strings.Fields("create add post send update set delete remove insert upload submit execute run replace mark save")
	wordStart  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	nonWord    = regexp.MustCompile(`[^a-z0-9]+`)
	telemetry  = regexp.MustCompile(`(?i)telemetry|[ ./](beacon|collect|track|envelope)\b|/v1/(traces|metrics|logs)$`)
	signIn     = regexp.MustCompile(`(?i)/(\w*[_-]?token|log_?in|sign[_-]?in|o?auth2?|authenticate)$`)
	rpcRead    = regexp.MustCompile(`\w\.(history|info|replies|status)$`)
	uploadSlot = regexp.MustCompile(`(?i)upload|sign`)
	shellWords = regexp.MustCompile(`(?i)\b(run|runs|execute|executes|exec|start)\b.{0,40}\b(command|shell|script|process)|\b(shell|bash|terminal)\b`)
)

func wordsOf(name string) []string {
	return nonWord.Split(strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2")), -1)
}

// namesRead reports whether a name has a verb for reading and none for writing, as get_or_create_user has.
func namesRead(name string) bool {
	words := wordsOf(name)
	has := func(verbs []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(verbs, word) })
	}
	return has(readVerbs) && !has(writeVerbs)
}

func runsCommands(tool client.Tool) bool {
	return shellWords.MatchString(strings.Join(wordsOf(tool.Name), " ")) || shellWords.MatchString(tool.Description)
}

// showsCapture reports whether a call of a tool that may write got as far as writing to the mock.
// A lookup, a token request or telemetry may be captured while the write itself is not.
func (e *exploration) showsCapture(h *history.History) bool {
	onlyReads := e.declared.Effect == config.Reads || e.declared.Effect == "" && namesRead(e.listed.Name)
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

// safetyOf says what repeating a route does. The config decides first, then the protocol, the annotations and names.
func (e *exploration) safetyOf(route history.RouteUse) history.Safety {
	first := e.Tool.Healthy.On(route.ID)[0]
	onlyReads := len(e.Tool.Healthy.Where(func(x history.Exchange) bool { return e.isForeground(x.Route) && !x.Reads() })) == 0
	isPoll := e.Tool.Job != nil && e.Tool.Job.Poll == route.ID || e.Tool.Endless && route.Count > 2 && route.ID != e.Tool.Routes[0].ID
	switch {
	case e.declared.Effect == config.Reads || isPoll:
		return history.Reads
	case e.declared.Effect == config.Mutates && (onlyReads || !first.Reads()):
		return history.Mutates
	case first.Reads() || e.listed.ReadOnly():
		return history.Reads
	case first.Method == http.MethodPut || first.Method == http.MethodDelete || e.listed.Annotations.Idempotent:
		return history.Idempotent
	}
	_, target, _ := strings.Cut(route.ID.String(), " ")
	unannotated := e.listed.Annotations.ReadOnly == nil
	signsIn := signIn.MatchString(route.ID.String()) && route.ID != e.Tool.Routes[len(e.Tool.Routes)-1].ID
	if first.Method == http.MethodPatch || signsIn || route.Auxiliary || e.asksWhereToUpload(first) || unannotated && namesRead(e.listed.Name) ||
		!strings.Contains(target, " mutation:") && (namesRead(path.Base(target)) || rpcRead.MatchString(target)) {
		return history.Doubtful
	}
	return history.Mutates
}
