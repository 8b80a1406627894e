package service

import (
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/wait"
)

// process is a command in the service's box, with the end of its output.
type process struct {
	*box.Process
	stdout, all tail
	drained     chan struct{}
}

func (s *Service) spawn(command []string) (*process, error) {
	expand := strings.NewReplacer("${port}", s.port, "${scratch}", s.box.Scratch).Replace
	env := map[string]string{"HOME": s.box.Scratch}
	maps.Copy(env, s.Inherited)
	maps.Copy(env, s.Env)
	var words, pairs []string
	for _, word := range command {
		words = append(words, expand(word))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+expand(env[name]))
	}
	started, err := s.box.Start(words, pairs)
	if err != nil {
		return nil, err
	}
	p := &process{Process: started, drained: make(chan struct{})}
	go func() {
		defer close(p.drained)
		var stderr sync.WaitGroup
		stderr.Go(func() { _, _ = io.Copy(&p.all, p.Stderr) }) // either end may close a pipe
		_, _ = io.Copy(io.MultiWriter(&p.stdout, &p.all), p.Stdout)
		stderr.Wait()
	}()
	return p, nil
}

func (p *process) awaitOutput() {
	select {
	case <-p.drained:
	case <-wait.After(lastWords):
	}
}

func (p *process) close() { _, _, _ = p.Stdin.Close(), p.Stdout.Close(), p.Stderr.Close() }

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(piece []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, piece...)
	t.kept = t.kept[max(0, len(t.kept)-keptOutput):]
	return len(piece), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}

// quoted formats the output to be appended to an error message.
func (t *tail) quoted() string {
	text := strings.TrimSpace(strings.ToValidUTF8(t.String(), ""))
	if text == "" {
		return ""
	}
	return "\nIts output:\n  " + strings.ReplaceAll(text, "\n", "\n  ")
}
