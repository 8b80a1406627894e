// Command bench measures the speed, the memory and the steadiness of conform. It needs Linux.
//
//	go run ./internal/testkit/bench [flags] run --config examples/github/conform.yaml
//	go run ./internal/testkit/bench [flags] demo
//	go run ./internal/testkit/bench rig
//
// What follows the flags is given to conform.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var (
	binary  = flag.String("binary", "", "measure this `program` (default: build the source)")
	against = flag.String("against", "", "first measure this `program`, such as an earlier release, and compare the others with it")
	also    = flag.String("also", "", "last, measure once more with these `flags` added, such as --quick")
	runs    = flag.Int("runs", 1, "how often to run; findings that differ from the first run's are printed")
	busy    = flag.Int("busy", 0, "keep every core busy during this many of the runs, the last ones")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	measure := compare
	if flag.Arg(0) == "rig" {
		measure = measureRig
	}
	if err := measure(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	dir, err := os.MkdirTemp("", "conform-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if *binary == "" {
		*binary = filepath.Join(dir, "conform")
		if output, err := exec.Command("go", "build", "-o", *binary, "github.com/mcpconform/conform/cmd/conform").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
	}
	var first *measurement
	for _, c := range contenders() {
		m, err := c.measure(filepath.Join(dir, "report"))
		if err != nil {
			return fmt.Errorf("%s: %w", c.label, err)
		}
		fmt.Printf("%s: %s\n", c.label, m)
		if first == nil {
			first = m
		} else {
			printDifference(first, m)
		}
	}
	return nil
}

func contenders() (all []contender) {
	if *against != "" {
		all = append(all, contender{label: "against", program: *against, args: flag.Args()})
	}
	for i := range *runs {
		c := contender{label: "idle", program: *binary, args: flag.Args(), busy: i >= *runs-*busy}
		if c.busy {
			c.label = "busy"
		}
		all = append(all, c)
	}
	if *also != "" {
		all = append(all, contender{label: *also, program: *binary, args: slices.Insert(slices.Clone(flag.Args()), 1, strings.Fields(*also)...)})
	}
	return all
}

func printDifference(first, m *measurement) {
	if *against != "" || *also != "" {
		fmt.Printf("  %.2f times as fast as the first\n", first.wall.Seconds()/m.wall.Seconds())
	}
	for _, finding := range first.findings {
		if !slices.Contains(m.findings, finding) {
			fmt.Println("  only in the first:", finding)
		}
	}
	for _, finding := range m.findings {
		if !slices.Contains(first.findings, finding) {
			fmt.Println("  only in this one: ", finding)
		}
	}
}
