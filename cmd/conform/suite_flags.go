package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
)

// suiteFlags say what to run, in the commands that run the suite.
type suiteFlags struct {
	gateFlags
	filter   history.Filter
	shard    string
	parallel int
	thorough bool
	quick    bool
	seed     uint64
	clock    string

	discoveryFile    string
	discoveryTimeout time.Duration
}

func (f *suiteFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.filter.Tools, "tool", nil, "test only the tools that match this `GLOB` (repeatable, or comma-separated)")
	flags.StringSliceVar(&f.filter.Scenarios, "scenario", nil, "run only the scenarios that match this `GLOB`")
	flags.StringSliceVar(&f.filter.Only, "only", nil, "judge only the checks that match this `GLOB`")
	flags.StringSliceVar(&f.filter.Skip, "skip", nil, "leave out the checks that match this `GLOB`")
	flags.StringVar(&f.shard, "shard", "", "run one part of the tools, as `I/N` from 1")
	flags.IntVar(&f.parallel, "parallel", 0, "run `N` instances of the server at once (default: by cores, memory and load)")
	flags.BoolVar(&f.thorough, "thorough", false, "send every scenario to every tool and route")
	flags.BoolVar(&f.quick, "quick", false, "for the edit loop: leave out the scenarios that wait or that closely resemble another")
	cmd.MarkFlagsMutuallyExclusive("quick", "thorough")
	flags.StringVar(&f.clock, "clock", string(history.VirtualClock), "the server's `CLOCK`: virtual, which skips waiting wherever it can, or real")
	flags.Uint64Var(&f.seed, "seed", engine.DefaultSeed, "make the arguments from seed `N`")
	flags.StringVar(&f.discoveryFile, "discovery", "", "keep the arguments and replies that each tool accepts in this `FILE`, and start from them next time")
	flags.DurationVar(&f.discoveryTimeout, "discovery-timeout", engine.DefaultDiscoveryTimeout, "stop searching for a call that one tool accepts after this `DURATION`")
	f.gateFlags.register(cmd)
}

// test runs the suite and concludes. The words are those that name the server, for the rerun command.
func (f *suiteFlags) test(cmd *cobra.Command, options engine.Options, words []string) (err error) {
	if f.parallel < 0 {
		return fmt.Errorf("--parallel %d: use 1 or more", f.parallel)
	}
	if f.discoveryTimeout <= 0 {
		return fmt.Errorf("--discovery-timeout %s: use a duration above zero, such as 2m", f.discoveryTimeout)
	}
	options.RealClock = f.clock == string(history.RealClock)
	if !options.RealClock && f.clock != string(history.VirtualClock) {
		return fmt.Errorf("--clock %q: use virtual or real", f.clock)
	}
	if options.Shard, err = parseShard(f.shard); err != nil {
		return err
	}
	if options.Unsampled, err = f.prepare(); err != nil {
		return err
	}
	options.Filter, options.Parallel, options.Thorough, options.Seed = f.filter, f.parallel, f.thorough, f.seed
	options.Quick, options.DiscoveryFile, options.DiscoveryTimeout = f.quick, f.discoveryFile, f.discoveryTimeout
	options.Rerun = append([]string{"conform", cmd.Name()}, words...)

	status := newStatusLine(cmd.ErrOrStderr())
	options.Progress, options.Confirmed, options.Stats = status.show, status.failed, new(engine.Stats)
	run, err := engine.Run(cmd.Context(), options)
	status.clear()
	if err != nil {
		return err
	}
	if f.verbose {
		printStats(cmd.ErrOrStderr(), run.Duration, *options.Stats)
	}
	return f.conclude(cmd, run)
}

func parseShard(text string) (history.Shard, error) {
	if text == "" {
		return history.Shard{}, nil
	}
	before, after, _ := strings.Cut(text, "/")
	index, _ := strconv.Atoi(before) // zero, which is refused, if it is no number
	count, _ := strconv.Atoi(after)
	if index < 1 || index > count {
		return history.Shard{}, fmt.Errorf("--shard %q: write I/N with I from 1 to N, such as 2/3", text)
	}
	return history.Shard{Index: index, Count: count}, nil
}

func printStats(w io.Writer, wall time.Duration, s engine.Stats) {
	_, _ = fmt.Fprintf(w, "Wall %.1f s. %d trials on %d instances, up to %d at once.\n", wall.Seconds(), s.Trials, s.Instances, s.Parallel)
}
