//go:build !linux

package box

import (
	"context"
	"errors"
	"os"
	"time"
)

var errNeedsLinux = errors.New("it needs Linux namespaces")

// Sandbox fails on this system.
func Sandbox(context.Context) (Agent, error) { return Agent{}, sandboxError(errNeedsLinux) }

// SandboxWithoutRoot fails on this system.
func SandboxWithoutRoot(ctx context.Context) (Agent, error) { return Sandbox(ctx) }

func sandboxAdvice() string              { return "Run conform on Linux, or in a Linux container." }
func enterSandbox(Spec) (string, error)  { return "", errNeedsLinux }
func refusalSocket() ([]*os.File, error) { return nil, errNeedsLinux }
func dropPrivileges() error              { return errNeedsLinux }

func substituteReads(func(string) []byte) (func() bool, error) { return nil, errNeedsLinux }

func usageOf(int) Usage { return Usage{} }

// Without a subreaper, only the server's process group can be ended.
func adoptOrphans()  {}
func orphans() []int { return nil }

func setTimerSlack(time.Duration) {}
