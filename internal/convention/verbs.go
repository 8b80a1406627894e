package convention

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Effect is what a name says that a request does.
type Effect int

// The effects.
const (
	// Unknown is the effect of a name without a known verb.
	Unknown Effect = iota
	// Reads changes nothing.
	Reads
	// Computes probably changes nothing.
	Computes
	// Overwrites is a write whose repeat usually leaves the same state.
	Overwrites
	// Writes has its effect again when it is repeated.
	Writes
)

// Changes reports whether the effect is a write of either kind.
func (e Effect) Changes() bool { return e == Overwrites || e == Writes }

// Verb is the meaning of the verb in a name.
type Verb struct {
	Effect Effect
	// MayBeNoun is set for a word such as "order", and Sends for one such as "notify".
	MayBeNoun, Sends bool
}

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)
	word      = regexp.MustCompile(`[a-z0-9]+`)
)

// Words splits a name in any style into words in lower case.
func Words(name string) []string {
	return word.FindAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1$3 $2$4")), -1)
}

// longestPhrase is the most words that a verb of the table has.
const longestPhrase = 3

var verbRows = sync.OnceValue(func() map[string][]row {
	rows := map[string][]row{}
	for _, r := range table {
		for name := range strings.SplitSeq(r.names, ", ") {
			if r.means >= reads {
				rows[name] = append(rows[name], r)
			}
		}
	}
	return rows
})

// leading returns the meaning of the longest phrase that words begin with. Of two rows, the first decides.
func leading(words []string, families ...family) meaning {
	for n := min(len(words), longestPhrase); n > 0; n-- {
		for _, r := range verbRows()[strings.Join(words[:n], " ")] {
			if r.family.among(families) {
				return r.means
			}
		}
	}
	return 0
}

func (m meaning) verb() Verb {
	effects := map[meaning]Effect{reads: Reads, computes: Computes, overwrites: Overwrites, writes: Writes, sends: Writes, writesOrNoun: Writes}
	return Verb{Effect: effects[m], MayBeNoun: m == writesOrNoun, Sends: m == sends}
}

// VerbOf finds the verb anywhere in a name, such as a tool's. The first verb wins, because later ones are usually
// nouns, as in "get_post". The exception is a write after a conjunction, as in "get_or_create_user".
func VerbOf(name string) Verb {
	var found Verb
	words := Words(name)
	for i := range words {
		verb := leading(words[i:]).verb()
		joined := i > 0 && leading(words[i-1:]) == conjunction
		if verb.Effect != Unknown && (found.Effect == Unknown || found.MayBeNoun && !verb.MayBeNoun && !joined) ||
			joined && verb.Effect.Changes() && found.Effect != Writes {
			found = verb
			found.MayBeNoun = verb.MayBeNoun && !joined
		}
	}
	return found
}

// OnlyReads reports whether a name has a verb for reading, and no word that could be one for writing.
func OnlyReads(name string) bool {
	words := Words(name)
	return VerbOf(name).Effect == Reads && !slices.ContainsFunc(words, func(w string) bool {
		means := leading([]string{w})
		return means == runs || means.verb().Effect.Changes()
	})
}

// BeginsWithRead reports whether a description opens with a verb for reading, and its first sentence joins no write to that.
func BeginsWithRead(description string) bool {
	sentence, _, _ := strings.Cut(description, ".")
	return leading(Words(sentence)) == reads && VerbOf(sentence).Effect == Reads
}

// namespace is a service's name before an operation: "DynamoDB_20120810.", "tools/", or "eth_" before "getBalance".
var namespace = regexp.MustCompile(`^.*[./]|^[a-z0-9]+_([a-z]+[A-Z])`)

// operationVerb reads the name of an RPC operation, where the verb comes first.
func operationVerb(operation string) Verb {
	if whole := verbRows()[strings.Join(Words(operation), " ")]; len(whole) > 0 {
		return whole[0].means.verb()
	}
	words := Words(namespace.ReplaceAllString(operation, "$1"))
	for len(words) > 1 && leading(words) == modifier {
		words = words[1:]
	}
	anywhere, first := VerbOf(strings.Join(words, " ")), leading(words, rpc).verb()
	switch {
	case first.Effect.Changes(), first.Effect != Unknown && !hasJoinedWrite(words):
		return first
	case anywhere.Effect == Reads:
		return Verb{Effect: Computes} // it may be a noun, as in "AcknowledgeQuery"
	}
	return anywhere
}

func hasJoinedWrite(words []string) bool {
	for i := range words {
		if leading(words[i:]) == conjunction && leading(words[i+1:]).verb().Effect.Changes() {
			return true
		}
	}
	return false
}

// Endpoint is what the address of a request says that it does.
type Endpoint struct {
	Verb
	// RPC is true if the verb comes from the name of an operation, and false if it is guessed from a path.
	RPC bool
	// Collection is true if the path ends in a plural. In REST, a POST there adds an item.
	Collection bool
}

var (
	// rpcPaths find the operation in a path: Twirp, Connect and gRPC; Smithy's RPC v2; Google's custom methods
	// (AIP-136); and methods such as chat.postMessage.
	rpcPaths = []*regexp.Regexp{
		regexp.MustCompile(`/(?:twirp/[\w.]+|[\w.]+\.[A-Z]\w*)/([A-Za-z]\w*)$`),
		regexp.MustCompile(`/service/[\w.]+/operation/(\w+)$`),
		regexp.MustCompile(`:([a-z][A-Za-z]*)$`),
		regexp.MustCompile(`/[a-z][A-Za-z.]*\.([a-z][A-Za-z]*)$`),
	}
	fileExtension = regexp.MustCompile(`\.(json|xml|php|aspx?|cgi|do|html?)$`)
	plural        = regexp.MustCompile(`^[A-Za-z_-]+[^siu]s$`)
)

// EndpointOf reads a path, and the operation that the request named elsewhere, if any.
func EndpointOf(urlPath, operation string) Endpoint {
	urlPath = fileExtension.ReplaceAllString(strings.TrimSuffix(urlPath, "/"), "")
	for _, pattern := range rpcPaths {
		if match := pattern.FindStringSubmatch(urlPath); match != nil && operation == "" {
			return Endpoint{Verb: operationVerb(match[1]), RPC: true}
		}
	}
	last := path.Base(urlPath)
	endpoint := Endpoint{Verb: VerbOf(last), Collection: plural.MatchString(last)}
	// In a POST to /permissions, the action "read" is data.
	if operation != "" && (!endpoint.Collection || len(Words(operation)) > 1) {
		return Endpoint{Verb: batchVerb(strings.Split(operation, ",")), RPC: true}
	}
	if parent := Words(path.Base(path.Dir(urlPath))); endpoint.Effect == Unknown && len(parent) == 1 && leading(parent) == reads {
		endpoint.Effect = Computes // as in /search/issues
	}
	return endpoint
}

// batchVerb returns the verb of the operation that is the least safe to repeat.
func batchVerb(operations []string) Verb {
	order := []Effect{Reads, Computes, Unknown, Overwrites, Writes}
	worst := Verb{Effect: Reads}
	for _, operation := range operations {
		if verb := operationVerb(operation); slices.Index(order, verb.Effect) > slices.Index(order, worst.Effect) {
			worst = verb
		}
	}
	return worst
}
