package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/report"
)

// statusLine shows progress: redrawn in place on a terminal, and as a few lines in a pipe.
type statusLine struct {
	w    io.Writer
	live bool
	last engine.Progress
	// printed is when the last line went to a pipe, and waiting what the last of them said that the run waits for.
	printed time.Time
	waiting string
	// failing holds the checks that have been named.
	failing map[string]bool
}

func newStatusLine(w io.Writer) *statusLine {
	outliveReader()
	file, isFile := w.(*os.File)
	live := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &statusLine{w: w, live: live, failing: map[string]bool{}}
}

func (s *statusLine) show(p engine.Progress) {
	// linePace keeps a log short.
	const linePace = 15 * time.Second
	newPhase := p.Phase != s.last.Phase
	switch s.last = p; {
	case s.live:
		s.draw()
	case newPhase && p.Total > 0:
		s.print("%s: %d\n", p.Phase, p.Total)
		s.printed = time.Now()
	case p.Waiting != "" && p.Waiting != s.waiting && time.Since(s.printed) > linePace:
		s.print("%d of %d done; waiting for %s\n", p.Done, p.Total, plain(p.Waiting))
		s.printed, s.waiting = time.Now(), p.Waiting
	}
}

// draw turns off wrapping while it writes, since only one line can be redrawn.
func (s *statusLine) draw() {
	const width = 12
	p := s.last
	line := p.Phase
	switch {
	case p.Total > 0:
		filled := width * p.Done / p.Total
		line = fmt.Sprintf("%s%s %d/%d %s", strings.Repeat("█", filled), strings.Repeat("░", width-filled), p.Done, p.Total, p.Phase)
	case p.Done > 0:
		line = fmt.Sprintf("%s: %d", p.Phase, p.Done)
	}
	if p.Waiting != "" {
		line += ", waiting for " + plain(p.Waiting)
	}
	s.print("\r\x1b[K\x1b[?7l%s\x1b[?7h", line)
}

// failed names each check as soon as it has failed for one tool. The report lists the others.
func (s *statusLine) failed(result check.Result) {
	if s.failing[result.Check] {
		return
	}
	s.failing[result.Check] = true
	s.clear()
	s.print("found: %s fails on %s\n", result.Check, plain(result.Tool))
	if s.live {
		s.draw()
	}
}

// plain keeps a name that the server chose from steering the terminal or the CI runner.
func plain(text string) string { return strings.TrimSpace(report.Inert(report.Printable(text))) }

func (s *statusLine) clear() {
	if s.live {
		s.print("\r\x1b[K")
	}
}

func (s *statusLine) print(format string, args ...any) {
	_, _ = fmt.Fprintf(s.w, format, args...) // progress is not worth failing for
}
