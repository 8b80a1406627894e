// Package needs skips tests whose prerequisites are missing.
package needs

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"github.com/mcpconform/conform/internal/box"
)

// Skip skips the test with a reason. With CONFORM_REQUIRE_ALL=1, as in CI, it fails the test instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CONFORM_REQUIRE_ALL") == "1" {
		t.Fatalf("cannot run, and CONFORM_REQUIRE_ALL forbids skipping: %s", reason)
	}
	t.Skip(reason)
}

// Processes skips a test that starts other processes, under -short.
func Processes(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("starts other processes")
	}
}

// Program returns the path of a program. It skips the test if there is none, and under -short.
func Program(t testing.TB, name string) string {
	t.Helper()
	Processes(t)
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "needs "+name+" on PATH")
	}
	return path
}

// NoDescriptors keeps the whole process from opening any file or socket, until restore is called or the test ends.
func NoDescriptors(t testing.TB) (restore func()) {
	t.Helper()
	var limit syscall.Rlimit
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	restore = sync.OnceFunc(func() { check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) })
	t.Cleanup(restore)
	return restore
}

// Sandbox skips the test where the sandbox cannot start, and under -short.
func Sandbox(t testing.TB) {
	t.Helper()
	Processes(t)
	opened, err := box.Open(t.Context(), box.Sandbox, box.Spec{})
	if err != nil {
		Skip(t, err.Error())
		return
	}
	opened.Close()
}
