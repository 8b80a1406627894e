// Package needs skips tests whose prerequisites are missing.
package needs

import (
	"os"
	"os/exec"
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

// Program returns the path of a program, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "needs "+name+" on PATH")
	}
	return path
}

// Sandbox skips the test where the sandbox cannot start.
func Sandbox(t testing.TB) {
	t.Helper()
	opened, err := box.Open(t.Context(), box.Sandbox, box.Spec{})
	if err != nil {
		Skip(t, err.Error())
		return
	}
	opened.Close()
}
