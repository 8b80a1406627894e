// Command bench measures the speed, the memory and the steadiness of conform. It needs Linux.
//
//	go run ./internal/bench [flags] TARGET...
//
// A target is a variant of the reference ("reference", "naive"), the path of a conform.yaml, or "rig".
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
)

var (
	runs        = flag.Int("runs", 1, "how often to run each target; differences in verdicts are printed")
	busy        = flag.Int("busy", 0, "keep every core busy during this many of the runs, the last ones")
	parallel    = flag.Int("parallel", 0, "as for conform run")
	callTimeout = flag.Duration("call-timeout", 0, "as for conform run")
	tools       = flag.String("tool", "", "as for conform run")
	thorough    = flag.Bool("thorough", false, "as for conform run")
	cpuProfile  = flag.String("cpuprofile", "", "write a profile of this process to this file")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *cpuProfile != "" {
		file, err := os.Create(*cpuProfile)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			log.Fatal(err)
		}
		defer pprof.StopCPUProfile()
	}
	for _, target := range flag.Args() {
		measure := measureRuns
		if target == "rig" {
			measure = measureRig
		}
		if err := measure(target); err != nil {
			log.Fatalf("%s: %v", target, err)
		}
	}
}

func optionsFor(target string) (options engine.Options, err error) {
	options = engine.Options{Seed: engine.DefaultSeed, Parallel: *parallel, Thorough: *thorough, Stats: new(engine.Stats)}
	if strings.HasSuffix(target, ".yaml") {
		options.Config, err = config.Load(target)
	} else {
		options.Config, err = builtin.Config(target, false)
		options.Trusted = true
	}
	if err == nil && *callTimeout > 0 {
		options.Config.CallTimeout = *callTimeout
	}
	if *tools != "" {
		options.Filter.Tools = strings.Split(*tools, ",")
	}
	return options, err
}

func measureRuns(target string) error {
	options, err := optionsFor(target)
	if err != nil {
		return err
	}
	var first []string
	for i := range *runs {
		ctx, stop := context.WithCancel(context.Background())
		loaded := i >= *runs-*busy
		if loaded {
			if err := occupyCores(ctx); err != nil {
				stop()
				return err
			}
		}
		peak, before := watchMemory(ctx), cpuSoFar()
		run, err := engine.Run(ctx, options)
		stop()
		if err != nil {
			return err
		}
		used, lines, s := cpuSoFar().minus(before), verdicts(run), *options.Stats
		floor := max(longestTrial(run), used.machine/time.Duration(runtime.NumCPU()))
		fmt.Printf("%s busy=%t: wall %.1f s, floor %.1f s, ratio %.2f; CPU %.1f s on the machine, %.1f s in this process; "+
			"%d trials, %d instances, up to %d at once; peak PSS %d MB; verdicts %.4x\n",
			target, loaded, run.Duration.Seconds(), floor.Seconds(), run.Duration.Seconds()/floor.Seconds(), used.machine.Seconds(), used.own.Seconds(),
			s.Trials, s.Instances, s.Parallel, <-peak>>20, sha256.Sum256([]byte(strings.Join(lines, "\n"))))
		if i == 0 {
			first = lines
		}
		printMissing("  only in the first run:", first, lines)
		printMissing("  only in this run:     ", lines, first)
	}
	return nil
}

func longestTrial(run *history.Run) (longest time.Duration) {
	for _, h := range run.Histories {
		longest = max(longest, h.Ended)
	}
	return longest
}

func verdicts(run *history.Run) (lines []string) {
	for _, r := range check.Judge(run) {
		lines = append(lines, strings.Join([]string{r.Check, r.Tool, r.Scenario, r.Route, string(r.Verdict)}, " "))
	}
	return lines
}

func printMissing(label string, lines, from []string) {
	sorted := slices.Sorted(slices.Values(from))
	for _, line := range lines {
		if _, found := slices.BinarySearch(sorted, line); !found {
			fmt.Println(label, line)
		}
	}
}
