// Package engine runs the suite against one server: config, discovery, and the attempts that the plan asks for.
package engine

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/engine/plan"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// version is set by release builds.
var version string

// Version is the version of conform.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/mcpconform/conform" && module.Version != "(devel)" {
				return cmp.Or(module.Version, "devel")
			}
		}
	}
	return cmp.Or(version, "devel")
}

// DefaultSeed is fixed, so that shards and reruns agree.
const DefaultSeed = 1

// DefaultDiscoveryTimeout lets a search sit through a job's polls, or through a few rounds of an SDK's backoff.
const DefaultDiscoveryTimeout = 45 * time.Second

// Options describe a run.
type Options struct {
	Config   *config.Config
	Filter   history.Filter
	Shard    history.Shard
	Seed     uint64
	Thorough bool
	Quick    bool
	// RealClock leaves the server's clock alone.
	RealClock bool
	// Parallel is the number of server instances at once. Zero sizes it from the cores and the memory.
	Parallel int
	// AllowWrites names the writing tools that may be called where the server is not isolated.
	AllowWrites []string
	// Trusted is for our own reference, whose writes need no permission.
	Trusted bool
	// Unsampled holds globs of further tools that get the scenarios about the whole server.
	Unsampled []string
	// Budget, if not zero, replaces the scenarios with a search through sequences of faults that takes this long.
	Budget time.Duration
	// DiscoveryTimeout bounds the search for each tool's healthy run, and for start-up replies. Zero means the default.
	DiscoveryTimeout time.Duration
	// DiscoveryFile, if not empty, is where what discovery learns is kept from one run to the next.
	DiscoveryFile string
	// DiscoverOnly stops after the healthy runs.
	DiscoverOnly bool
	// Rerun is the program, its subcommand and the words that name the server. The flags for the fields above are added.
	Rerun []string
	// Secrets is for a caller that reads what the run learned of the credentials. By default they are found anew.
	Secrets *secret.Set

	// Progress is called, from any goroutine but never from two at once, as work gets done.
	Progress func(Progress)
	// Confirmed, if not nil, is called in the same way for each failure that stands, as soon as that is known.
	Confirmed func(check.Result)
	// Discovered, if not nil, is called for each tool once discovery is over.
	Discovered func(*discover.Found)
	// Stats, if not nil, is filled in at the end.
	Stats *Stats
}

func (o Options) discoveryTimeout() time.Duration {
	return cmp.Or(o.DiscoveryTimeout, DefaultDiscoveryTimeout)
}

// rerun is the command that repeats the run, less its filters, which each finding sets for itself.
func (o Options) rerun() []string {
	if len(o.Rerun) == 0 {
		return nil
	}
	var flags []string
	if o.Thorough {
		flags = append(flags, "--thorough")
	}
	if o.RealClock {
		flags = append(flags, "--clock", string(history.RealClock))
	}
	if o.Seed != DefaultSeed {
		flags = append(flags, "--seed", strconv.FormatUint(o.Seed, 10))
	}
	if o.discoveryTimeout() != DefaultDiscoveryTimeout {
		flags = append(flags, "--discovery-timeout", o.DiscoveryTimeout.String())
	}
	for _, name := range o.AllowWrites {
		flags = append(flags, "--allow-writes", name)
	}
	return slices.Concat(o.Rerun[:2], flags, o.Rerun[2:])
}

// runner is a run under way.
type runner struct {
	Options
	run    *history.Run
	target *rig.Target
	pool   *pool.Pool
	listed []client.Tool
	// listingProblem says why some resources or prompts are not in listed.
	listingProblem error
	// passedOver holds those of them that are past the limit.
	passedOver map[string]bool
	// found holds the tools by name, those of other shards too.
	found     map[string]*discover.Found
	written   []written
	record    record
	announced announced
	// anyReached counts the tools of other shards too.
	anyReached bool
	memory     memory
	meter      meter
}

// Run tests a server. An error means that it could not be started. Later trouble is in the Run's Errors,
// and a Run that ctx interrupted is marked Partial.
func Run(ctx context.Context, options Options) (*history.Run, error) {
	cfg := options.Config
	secrets := options.Secrets
	if secrets == nil {
		secrets = secret.Find(cfg.Server)
	}
	if confirmed := options.Confirmed; confirmed != nil {
		options.Confirmed = func(result check.Result) { confirmed(secret.Remask(secrets, result)) }
	}
	r := &runner{Options: options, found: map[string]*discover.Found{}, meter: newMeter(options.Progress), run: &history.Run{
		Format: history.Format, Conform: Version(), Started: time.Now(),
		Settings: history.Settings{
			Seed: options.Seed, CallTimeout: cfg.CallTimeout, Thorough: options.Thorough, Quick: options.Quick, Filter: options.Filter,
			Shard: options.Shard, Thresholds: cfg.Thresholds, Levels: cfg.Levels, Checks: options.checkIDs(),
			Limiting: cfg.Upstream.Throttle.Limiting(),
		},
	}}
	r.announced.failures = map[[2]string]bool{}
	err := r.execute(ctx, secrets)
	// The server's requests have shown by now which of its settings are credentials.
	r.run.Settings.Rerun = secrets.MaskCommand(options.rerun())
	r.run.Server.Credentials, r.run.Server.PlainWords = secrets.Names(), secrets.PlainWords()
	r.run.Duration = time.Since(r.run.Started)
	if options.Stats != nil && r.target != nil {
		*options.Stats = r.stats()
	}
	switch {
	case ctx.Err() != nil && r.listed == nil:
		return nil, errors.New("interrupted before the server had listed its tools")
	case ctx.Err() != nil:
		r.run.Partial = true
	case err != nil:
		return nil, errors.New(secrets.Mask(err.Error() + r.target.SandboxLimit(err.Error())))
	}
	return secret.Remask(secrets, r.run), nil
}

func (r *runner) execute(ctx context.Context, secrets *secret.Set) error {
	if err := checkFilter(r.run.Settings, r.Config.Scenarios); err != nil {
		return err
	}
	if r.Budget > 0 && len(r.Filter.Scenarios) > 0 {
		return errors.New("explore makes its own scenarios, so --scenario has nothing to select; use it with conform run")
	}
	r.meter.begin("starting the server", 0)
	target, release, err := openTarget(ctx, r.Config, secrets)
	if err != nil {
		return err
	}
	defer release()
	releaseServices, err := prepareServices(ctx, target)
	if err != nil {
		return err
	}
	defer releaseServices()
	r.target = target
	r.chooseClock()
	defer r.nameClock()
	if r.memory, err = r.openMemory(); err != nil {
		return err
	}

	first, err := r.startFirst(ctx)
	if err != nil {
		return err
	}
	size := r.poolSize(first)
	if tell := r.tryOlderRevision(ctx); size.Max > 1 {
		defer tell()
	} else {
		tell()
	}
	r.run.Server.QuietStart = first.WatchIdle(ctx)
	r.Parallel, r.pool = size.Max, pool.New(ctx, target, size, first)
	defer func() {
		r.record.addProbes(r.pool.Close())
		r.run.Histories = r.record.histories()
	}()
	return r.test(ctx)
}

// test discovers the tools, and then runs the plan or explores.
func (r *runner) test(ctx context.Context) error {
	runsPlan := !r.DiscoverOnly && r.Budget == 0
	if runsPlan {
		if err := r.selectWritten(); err != nil {
			return err
		}
	}
	captured := r.target.Capture != history.Uncaptured
	d, err := r.newDiscovery(ctx, runsPlan && captured && plan.InvitesRetries(r.run.Settings))
	if err != nil {
		return err
	}
	err = d.exploreAll(ctx)
	d.handOver()
	if err == nil && !d.stopped {
		d.remember()
		r.noteCoverage()
	}
	if runsPlan && !d.stopped && (err == nil || ctx.Err() != nil) {
		defer r.checkWrittenFired()
		return r.runPlan(ctx, plan.New(r.run, r.planWritten(ctx)))
	}
	r.record.addProbes(r.discoveryCalls())
	if err == nil && !d.stopped && r.Budget > 0 && captured {
		return r.explore(ctx)
	}
	return err
}
