package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/mcpconform/conform/internal/engine"
)

// statusLine shows progress: redrawn in place on a terminal, and one line per phase in a pipe.
type statusLine struct {
	w    io.Writer
	live bool
}

func newStatusLine(w io.Writer) *statusLine {
	outliveReader()
	file, isFile := w.(*os.File)
	return &statusLine{w: w, live: isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
}

func (s *statusLine) show(p engine.Progress) {
	const width = 24
	switch {
	case s.live && p.Total > 0:
		filled := width * p.Done / p.Total
		s.print("\r\x1b[K%s%s %d/%d %s", strings.Repeat("█", filled), strings.Repeat("░", width-filled), p.Done, p.Total, p.Phase)
	case s.live && p.Done > 0:
		s.print("\r\x1b[K%s: %d", p.Phase, p.Done)
	case s.live:
		s.print("\r\x1b[K%s", p.Phase)
	case p.Done == 0 && p.Total > 0:
		s.print("%s: %d\n", p.Phase, p.Total)
	}
}

func (s *statusLine) clear() {
	if s.live {
		s.print("\r\x1b[K")
	}
}

func (s *statusLine) print(format string, args ...any) {
	_, _ = fmt.Fprintf(s.w, format, args...) // progress is not worth failing for
}
