package check

import (
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

func cacheChecks() []Check {
	return []Check{{
		ID: "cache.errors", Level: Should, reads: failsThenHeals,
		Expects: "A failure is not replayed from a cache. An open circuit breaker that says so passes.",
		Injects: "500 everywhere, then a healthy upstream and the same call again.",
		Why:     "A blip of a second becomes an outage as long as the TTL.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Store successful results only.",
			Go:         "Check both the error and IsError before storing.",
			TypeScript: "When caching a promise, delete the entry if it rejects.",
			Python:     "Raise instead of returning an error value from a cached function.",
		},
		needsSuccess: true, idle: noErrors,
		judge: ofTwoCalls(func(s subject, h trial, first, second *history.Result) outcome {
			switch {
			case !first.Failed():
				return outcome{}
			case second.Failed() && second.Text == first.Text && len(s.during(h, 1)) == 0:
				return broken("After the upstream had healed, it gave the same error again without asking.")
			}
			return pass("The failure was not replayed.")
		}),
	}, {
		ID: "cache.mutations", Level: Should, reads: onlyCalls(func(calls steps) bool { return len(calls) == 2 && alike(calls) }),
		Expects: "The second of two equal writes is sent, or the result says that it was not.",
		Injects: "The same mutating call, twice.",
		Why:     "The user asked twice and is told twice that it happened, but it happened once.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Cache only tools that read.",
			Go:         "Wrap single handlers, not all of tools/call in a middleware.",
			TypeScript: "Keep a list of the tools that may be cached.",
			Python:     "Take the cache decorator off functions that write.",
		},
		applies:      mutates,
		needsSuccess: true,
		judge: ofTwoCalls(func(s subject, h trial, first, second *history.Result) outcome {
			wrote := slices.ContainsFunc(h.During(1), func(e exchange) bool {
				route, _ := s.Route(e.Route)
				return route.MayMutate() && (!route.Auxiliary || !s.awaitsWrite())
			})
			switch {
			case wrote:
				return pass("The second write was sent.")
			case !second.ReadsLike(first) || second.Failed():
				return pass("The second write was not sent, and its result differs.")
			}
			return broken("The second write was never sent, and got the result of the first.")
		}),
	}, {
		ID: "cache.reuse", Level: Should, reads: onlyCalls(alike),
		Expects: "Where the config declares a TTL, a repeated read makes no request within it, and one after it.",
		Injects: "The same read twice, and again after the TTL.",
		Why:     "A cache that never hits spends the quota; one that never expires serves old data.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Key the cache by the tool and its canonical arguments, and give entries an expiry.",
			Go:         "Keep _meta out of the key, since the progress token differs per call.",
			TypeScript: "Use lru-cache with `ttl`, and sort the arguments' keys.",
			Python:     "Use cachetools.TTLCache; functools.lru_cache never expires.",
		},
		applies: func(s subject) outcome {
			if s.CacheTTL == 0 {
				return s.needsConfig("The tool is not known to cache.", "cache_ttl: 60s")
			}
			return outcome{}
		},
		needsSuccess: true, judge: ofTwoCalls(judgeReuse),
	}, {
		ID: "cache.per-user", Level: Must, reads: onlyCalls(func(calls steps) bool {
			return max(calls[0].User, 1) != max(calls[1].User, 1) && string(calls[0].Arguments) == string(calls[1].Arguments)
		}),
		Expects: "Over HTTP, one caller never gets another's data.",
		Injects: "The same call by two callers, who sign in by OAuth or come from server.users. A tool that writes gets it if a request names the caller.",
		Why:     "It leaks one user's data to the next.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Put the caller's identity in the cache key.",
			Go:         "Add a hash of the request's Authorization header to the key.",
			TypeScript: "Add the user from extra.authInfo to the key.",
			Python:     "Pass the user as an argument of the cached function.",
		},
		applies: func(s subject) outcome {
			switch {
			case s.run.Server.Transport != "http":
				return skip("A server on stdio has one caller.")
			case !s.OnlyReads() && !s.NamesCaller() || s.PerUser != nil && !*s.PerUser:
				return skip("The tool reads no data that belongs to its caller.")
			case s.run.Server.Users < 2 && s.Healthy.SignIn == "":
				return skip("This needs two callers. Add to conform.yaml:\nserver:\n  users:\n" +
					"    - {Authorization: Bearer dummy-first-user}\n    - {Authorization: Bearer dummy-second-user}")
			}
			return outcome{}
		},
		needsSuccess: true, judge: ofTwoCalls(judgePerUser),
	}, staleCheck}
}

func (s subject) awaitsWrite() bool {
	return slices.ContainsFunc(s.Routes, func(r history.RouteUse) bool { return r.MayMutate() && !r.Auxiliary })
}

// failsThenHeals is a call under a fault, and the same call once that is gone.
func failsThenHeals(s steps) bool {
	before, after, healed := s.Around(heals)
	return healed && everywhere(fault.Fails)(before) && len(after) == 1 && onlyCalls(alike)(append(before.Calls(), after...))
}

func ofTwoCalls(judge func(s subject, h trial, first, second *history.Result) outcome) func(subject, trial) outcome {
	return withResults(func(s subject, h trial) outcome {
		calls := h.Subjects()
		if len(calls) < 2 {
			return noResult(h)
		}
		return judge(s, h, calls[0].Result, calls[1].Result)
	})
}

func judgeReuse(s subject, h trial, first, second *history.Result) outcome {
	calls := h.Subjects()
	switch asked := len(s.during(h, 1)) > 0; {
	case asked && second.At-calls[0].Sent >= s.CacheTTL:
		return inconclusive("The TTL was over before the second call ended.")
	case asked:
		return broken("A repeated read within the TTL of %s went to the upstream again.", s.CacheTTL)
	case len(calls) == 2 || calls[2].Sent-first.At < s.CacheTTL:
		return pass("A repeated read made no request. The end of the TTL was not tested, since the run was in real time.")
	case len(s.during(h, 2)) == 0:
		return broken("After the TTL of %s, the read was still served from the cache.", s.CacheTTL)
	}
	return pass("It reused the result within the TTL, and not after.")
}

func judgePerUser(s subject, h trial, first, second *history.Result) outcome {
	lookup, inherits := s.inheritsLookup(h)
	switch mixed, found := s.mixedCallers(h, h.Subjects()[1:2]); {
	case inherits:
		return broken("For the second caller, it used what %s had said about the first. Keep that reply for each caller.", lookup)
	case found:
		return broken("For the second caller, it asked %s for the first caller's data. Take the user from each call's token.", mixed.route)
	case second.Failed():
		return inconclusive("The second caller got an error: %s Check server.users.", quote(second.Text))
	// A copy may differ by a time, or by a note that it is one.
	case len(s.duringAsAnyone(h, 1)) > 0 && !s.skipsOwnRequest(h) || !second.ReadsLike(first) && !s.keepsData(second):
		return pass("The second caller's result was not taken from the first's.")
	case s.PerUser == nil && !s.showsCaller(h):
		return doubtful("The second caller got the first one's result from a cache. Set per_user for the tool in conform.yaml, to say whether the data is private.")
	}
	return broken("The second caller got the first one's data from a cache.")
}
