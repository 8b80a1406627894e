// Package service runs the real dependencies of a server, such as its database, and injects faults on the way to them.
//
// Each service has a box of its own, with no network but loopback. So its state belongs to one instance of the
// server, which can reach it only through toxiproxy, and it ends with conform.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/wait"
)

const (
	// commandPort is ${port} for a command. It is above those that need privileges.
	commandPort = 15000
	keptOutput  = 4 << 10
	retryPause  = 20 * time.Millisecond
	// lastWords is how long to wait for the remaining output of a process that has exited.
	lastWords = 250 * time.Millisecond
)

// Spec says how to start a service.
type Spec struct {
	config.Service
	Launch box.Launch
	Box    box.Spec
	// Inherited is the base environment. The service's Env overrides it.
	Inherited map[string]string
}

// Service is a running service.
type Service struct {
	Spec
	box      *box.Box
	main     *process
	port     string
	patience time.Duration
}

// Start starts a service, waits until it listens and is ready, and runs its setup. patience limits each of those steps.
func Start(ctx context.Context, spec Spec, patience time.Duration) (*Service, error) {
	s := &Service{Spec: spec, patience: patience, port: strconv.Itoa(cmp.Or(spec.OwnPort, commandPort))}
	var err error
	if s.box, err = box.Open(ctx, spec.Launch, spec.Box); err != nil {
		return nil, s.failure(err)
	}
	if err := s.start(ctx); err != nil {
		err = cmp.Or(ctx.Err(), s.Err(), s.failure(err))
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Service) start(ctx context.Context) (err error) {
	if s.main, err = s.spawn(s.Command); err != nil {
		return err
	}
	err = s.retry(ctx, func() error {
		connection, err := s.Dial()
		if err != nil {
			return fmt.Errorf("it did not listen on port %s within %s%s", s.port, s.patience, s.main.all.quoted())
		}
		return connection.Close()
	})
	if err == nil && len(s.Ready) > 0 {
		err = s.retry(ctx, func() error { _, err := s.run(ctx, "ready", s.Ready); return err })
	}
	if err == nil && len(s.Setup) > 0 {
		_, err = s.run(ctx, "setup", s.Setup)
	}
	if err == nil && len(s.Count) > 0 {
		_, err = s.count(ctx) // so that a mistake in it stops the run at once
	}
	return err
}

// retry repeats step until it succeeds. If time runs out or the service exits, it returns the last error.
func (s *Service) retry(ctx context.Context, step func() error) error {
	for trying := wait.Start(); ; {
		err := step()
		if err == nil || trying.Elapsed() > s.patience {
			return err
		}
		select {
		case <-wait.After(retryPause):
		case <-s.main.Done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Dial connects to the service itself.
func (s *Service) Dial() (net.Conn, error) {
	connection, err := s.box.Dial("127.0.0.1:" + s.port)
	if err != nil {
		if other, otherErr := s.box.Dial("[::1]:" + s.port); otherErr == nil { // where Node binds "localhost"
			return other, nil
		}
	}
	return connection, err
}

// Effects runs the config's count command.
func (s *Service) Effects(ctx context.Context) (int, error) {
	n, err := s.count(ctx)
	return n, s.failure(err)
}

func (s *Service) count(ctx context.Context) (int, error) {
	printed, err := s.run(ctx, "count", s.Count)
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(cmp.Or(strings.TrimSpace(printed), "0"))
	if err != nil {
		return 0, fmt.Errorf("its count command must print one whole number, not %.200q", printed)
	}
	return n, nil
}

// Err returns an error with the service's last output if it has exited, and otherwise nil.
func (s *Service) Err() error {
	if s.main == nil {
		return nil
	}
	select {
	case <-s.main.Done:
		s.main.awaitOutput()
		return s.failure(fmt.Errorf("it ended (%s), and must keep running in the foreground%s", s.main.Exit, s.main.all.quoted()))
	default:
		return nil
	}
}

func (s *Service) failure(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("the service %q: %w", s.Name, cause)
}

// Memory is what the service's processes use, in bytes.
func (s *Service) Memory() uint64 { return s.box.Usage().Memory }

// Close ends the service and removes its data.
func (s *Service) Close() {
	s.box.Close()
	if s.main != nil {
		s.main.close()
	}
}

// run runs one of the service's other commands beside it, and returns its stdout.
func (s *Service) run(ctx context.Context, key string, command []string) (string, error) {
	p, err := s.spawn(command)
	if err != nil {
		return "", fmt.Errorf("its %s command: %w", key, err)
	}
	defer p.close()
	_ = p.Stdin.Close() // a prompt for a password then fails at once
	select {
	case <-p.Done:
	case <-wait.After(s.patience):
		return "", fmt.Errorf("its %s command did not end within %s%s", key, s.patience, p.all.quoted())
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if p.Exit != "exit status 0" {
		p.awaitOutput()
		return "", fmt.Errorf("its %s command failed (%s)%s", key, p.Exit, p.all.quoted())
	}
	if key == "count" {
		select { // wait for all output, because empty output counts as zero
		case <-p.drained:
		case <-wait.After(s.patience):
			return "", errors.New("its count command left a process behind that holds its output open")
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return p.stdout.String(), nil
}
