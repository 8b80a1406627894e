package check

import (
	"slices"
	"sync"

	"github.com/mcpconform/conform/internal/history"
)

var catalogue = sync.OnceValue(func() []Check {
	return slices.Concat(
		mutationChecks(), retryChecks(), retryAfterChecks(), faultChecks(), replyChecks(), []Check{sizeCheck, redirectCheck}, pageChecks(),
		progressChecks(), jobChecks(), serverChecks(), []Check{parallelCheck}, lifetimeChecks(), toolChecks(),
		authChecks(), []Check{callerCheck}, urlChecks(), cacheChecks(), pathChecks(), inputChecks(), scenarioChecks(),
	)
})

// All returns the catalogue, family by family.
func All() []Check { return slices.Clone(catalogue()) }

// IDs returns the id of every check.
func IDs() []string {
	var ids []string
	for _, c := range catalogue() {
		ids = append(ids, c.ID)
	}
	return ids
}

// ByID finds a check.
func ByID(id string) (Check, bool) {
	if i := slices.IndexFunc(catalogue(), func(c Check) bool { return c.ID == id }); i >= 0 {
		return catalogue()[i], true
	}
	return Check{}, false
}

// Selected returns the checks that the filter and the config's levels leave on, of those that the run was made for.
func Selected(settings history.Settings) []Check {
	return slices.DeleteFunc(All(), func(c Check) bool {
		later := settings.Checks != nil && !slices.Contains(settings.Checks, c.ID)
		return later || !settings.Filter.Check(c.ID) || settings.Levels[c.ID] == "off"
	})
}
