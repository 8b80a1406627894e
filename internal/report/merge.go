package report

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// LoadAll reads one whole run from the directories: either a single run, or every shard of one.
func LoadAll(dirs []string) (*history.Run, error) {
	var shards []shard
	for _, dir := range dirs {
		run, err := Load(dir)
		if err != nil {
			return nil, err
		}
		shards = append(shards, shard{dir, run})
	}
	switch {
	case len(shards) == 0:
		return nil, errors.New("no saved run was named")
	case len(shards) == 1 && shards[0].Settings.Shard.Count <= 1:
		return shards[0].Run, nil
	}
	slices.SortStableFunc(shards, func(a, b shard) int { return cmp.Compare(a.Settings.Shard.Index, b.Settings.Shard.Index) })
	if err := belongTogether(shards); err != nil {
		return nil, err
	}
	return merge(shards), nil
}

type shard struct {
	dir string
	*history.Run
}

// belongTogether says why shards, in order, are not exactly one run.
func belongTogether(shards []shard) error {
	first := shards[0]
	owners := map[string]string{}
	for i, s := range shards {
		part := s.Settings.Shard
		switch what := difference(first.Run, s.Run); {
		case part.Index < 1 || part.Index > part.Count || part.Count == 1:
			return fmt.Errorf("%s is not a shard: only runs made with --shard can be merged", s.dir)
		case s.Exploration != nil:
			return fmt.Errorf("%s is an exploration, whose shards are not merged: read the report of each", s.dir)
		case what != "":
			return fmt.Errorf("%s and %s are not shards of one run: they differ in %s", first.dir, s.dir, what)
		case i > 0 && part == shards[i-1].Settings.Shard:
			return fmt.Errorf("shard %d/%d is given twice: %s and %s", part.Index, part.Count, shards[i-1].dir, s.dir)
		}
		for _, tool := range s.Tools {
			if owner, taken := owners[tool.Name]; taken {
				return fmt.Errorf("%s and %s are not shards of one run: both hold the tool %q", owner, s.dir, tool.Name)
			}
			owners[tool.Name] = s.dir
		}
	}
	if total := first.Settings.Shard.Count; len(shards) < total {
		missing := 1
		for missing <= len(shards) && shards[missing-1].Settings.Shard.Index == missing {
			missing++
		}
		return fmt.Errorf("shard %d/%d is missing: %d of %d were given, and a report needs them all", missing, total, len(shards), total)
	}
	return nil
}

// difference names what two shards disagree on. Their rerun commands may differ, as paths do between machines.
func difference(a, b *history.Run) string {
	var differing []string
	compare := func(what string, x, y any) {
		if !reflect.DeepEqual(x, y) {
			differing = append(differing, what)
		}
	}
	compare("the version of conform", a.Conform, b.Conform)
	compare("the number of shards", a.Settings.Shard.Count, b.Settings.Shard.Count)
	compare("the tools listed", slices.Sorted(slices.Values(a.Server.Listed)), slices.Sorted(slices.Values(b.Server.Listed)))
	compare("--seed", a.Settings.Seed, b.Settings.Seed)
	compare("the filters", a.Settings.Filter, b.Settings.Filter)

	// Which credentials a shard learns from the wire depends on its tools.
	identity := func(s history.Server) history.Server {
		s.Listed, s.Credentials, s.PlainWords = nil, nil, nil
		return s
	}
	compare("the server, its version or its capture", identity(a.Server), identity(b.Server))
	rest := func(s history.Settings) history.Settings {
		s.Shard, s.Seed, s.Filter, s.Rerun = history.Shard{}, 0, history.Filter{}, nil
		return s
	}
	compare("timeouts, thresholds, levels, --quick or --thorough", rest(a.Settings), rest(b.Settings))
	return strings.Join(differing, "; ")
}

func merge(shards []shard) *history.Run {
	whole := shards[0].Run
	whole.Settings.Shard = history.Shard{}
	for _, s := range shards[1:] {
		if s.Started.Before(whole.Started) {
			whole.Started = s.Started
		}
		whole.Duration = max(whole.Duration, s.Duration)
		if s.Clock.Name == history.RealClock { // the weaker evidence is the one to name
			whole.Clock = s.Clock
		}
		whole.Partial = whole.Partial || s.Partial
		whole.Server.Credentials = distinct(append(whole.Server.Credentials, s.Server.Credentials...), asIs)
		whole.Server.PlainWords = distinct(append(whole.Server.PlainWords, s.Server.PlainWords...), asIs)
		whole.Tools = append(whole.Tools, s.Tools...)
		whole.Histories = append(whole.Histories, s.Histories...)
		whole.Errors = append(whole.Errors, s.Errors...)
		whole.Notes = append(whole.Notes, s.Notes...)
	}
	whole.Errors, whole.Notes = distinct(whole.Errors, asIs), distinct(whole.Notes, asIs)
	slices.SortFunc(whole.Tools, func(a, b history.Tool) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortStableFunc(whole.Histories, func(a, b history.History) int { return cmp.Compare(a.Tool, b.Tool) })
	return whole
}
