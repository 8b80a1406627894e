package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/report"
)

// contender is one run of conform to measure.
type contender struct {
	label, program string
	args           []string
	busy           bool
}

type measurement struct {
	wall, longestTrial, machineCPU time.Duration
	harness                        usage
	// size is what conform says of its trials and instances.
	size string
	// findings name each failing check with its tool, and each warning check.
	findings []string
}

var sizeOfRun = regexp.MustCompile(`\d+ trials on \d+ instances`)

func (c contender) measure(out string) (*measurement, error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := os.RemoveAll(out); err != nil {
		return nil, err
	}
	if c.busy {
		if err := occupyCores(ctx); err != nil {
			return nil, err
		}
	}
	var stderr bytes.Buffer
	conform := exec.Command(c.program, slices.Insert(slices.Clone(c.args), 1, "--verbose", "--out", out)...)
	conform.Stderr = &stderr
	began, cpuBefore := time.Now(), machineCPU()
	if err := conform.Start(); err != nil {
		return nil, err
	}
	used := watchHarness(ctx, conform.Process.Pid)
	_ = conform.Wait() // findings are expected, and a run that could not test leaves no report
	m := &measurement{wall: time.Since(began), machineCPU: machineCPU() - cpuBefore, size: sizeOfRun.FindString(stderr.String())}
	stop()
	m.harness = <-used
	if err := m.read(out); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, stderr.String())
	}
	return m, nil
}

// read takes the findings from report.json, so that each program's own verdicts count.
func (m *measurement) read(out string) error {
	run, err := report.Load(out)
	if err != nil {
		return err
	}
	for _, h := range run.Histories {
		m.longestTrial = max(m.longestTrial, h.Took)
	}
	var document struct{ Results []check.Result }
	data, err := os.ReadFile(filepath.Join(out, "report.json"))
	if err == nil {
		err = json.Unmarshal(data, &document)
	}
	for _, result := range document.Results {
		switch result.Verdict {
		case check.Fail:
			m.findings = append(m.findings, "fail "+result.Check+" "+result.Tool)
		case check.Warn:
			m.findings = append(m.findings, "warn "+result.Check)
		}
	}
	m.findings = slices.Compact(slices.Sorted(slices.Values(m.findings)))
	return err
}

func (m *measurement) String() string {
	floor := max(m.longestTrial, m.machineCPU/time.Duration(runtime.NumCPU()))
	return fmt.Sprintf("wall %.1f s, %.2f of its floor; CPU %.1f s, %.0f%% of it in conform; %s; peak %d MB; findings %.4x",
		m.wall.Seconds(), m.wall.Seconds()/floor.Seconds(), m.machineCPU.Seconds(), 100*m.harness.cpu.Seconds()/m.machineCPU.Seconds(),
		m.size, m.harness.peakPSS>>20, sha256.Sum256([]byte(strings.Join(m.findings, "\n"))))
}
