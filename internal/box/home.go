package box

import (
	"os"
	"path/filepath"
	"strings"
)

// linkHome links the entries of the user's home into the box's, so that toolchains there keep working. Most servers
// need none, so errors are ignored. Outside the sandbox writes are real, so only dot entries are linked, and
// ~/Downloads and the like stay private.
func (a *agent) linkHome(spec Spec) {
	home := spec.Home
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		target := filepath.Join(home, entry.Name())
		if target != a.scratch && (a.mode == modeSandbox || strings.HasPrefix(entry.Name(), ".")) {
			_ = os.Symlink(target, filepath.Join(a.scratch, entry.Name()))
		}
	}
}
