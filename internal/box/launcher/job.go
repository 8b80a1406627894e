package launcher

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/config"
)

const (
	stagingPrefix = "staging-"
	// abandonedAfter is when a staging directory can only be that of a run which was killed.
	abandonedAfter = 24 * time.Hour
	shownLines     = 15
)

// job is the preparation of one command.
type job struct {
	// program is the launcher as it was typed, and dir the directory that it would run in.
	program, dir string
	server       config.Server
	// staging is a directory of this run's own, in the cache.
	staging string
}

func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "conform", "servers")
	return dir, os.MkdirAll(dir, 0o755)
}

// stage makes the staging directory.
func (j *job) stage() error {
	cache, err := cacheDir()
	if err != nil {
		return err
	}
	entries, _ := os.ReadDir(cache) // sweeping is best effort
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), stagingPrefix) && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(cache, entry.Name()))
		}
	}
	j.staging, err = os.MkdirTemp(cache, stagingPrefix)
	return err
}

func (j *job) cleanUp() {
	if j.staging != "" {
		_ = os.RemoveAll(j.staging) // a later run sweeps what is left
	}
}

// cached returns the cache's directory for a key. If there is none yet, fill completes the staging directory, which is
// then renamed into place. That way no run sees a partial install.
func (j *job) cached(kind string, key []string, fill func() error) (string, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", key))
	dir := filepath.Join(filepath.Dir(j.staging), kind+"-"+hex.EncodeToString(sum[:12]))
	if exists(dir) {
		return dir, nil
	}
	if err := fill(); err != nil {
		return "", err
	}
	if err := os.Rename(j.staging, dir); err != nil && !exists(dir) { // another run may have been faster
		return "", err
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (j *job) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(j.dir, path)
}

// tool is a package manager or a compiler.
type tool struct {
	path, dir string
	env       []string
}

// tool finds a program beside the launcher. Of the server's variables, it gets those with one of the prefixes.
func (j *job) tool(name string, prefixes ...string) (tool, error) {
	found := tool{path: name, dir: j.dir, env: os.Environ()}
	if strings.Contains(j.program, "/") {
		found.path = j.abs(filepath.Join(filepath.Dir(j.program), name))
		// npm must find the node beside it.
		found.env = append(found.env, "PATH="+filepath.Dir(found.path)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	if _, err := exec.LookPath(found.path); err != nil {
		return tool{}, fmt.Errorf("%s is not installed, or not on PATH", found.path)
	}
	for name, value := range j.server.Env {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			found.env = append(found.env, name+"="+value)
		}
	}
	return found, nil
}

func (t tool) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, t.path, args...)
	command.Dir, command.Env, command.WaitDelay = t.dir, t.env, time.Second
	return command
}

func (t tool) run(ctx context.Context, args ...string) error {
	_, err := t.output(ctx, args...)
	return err
}

// output returns all that the tool printed. Its error quotes only the end of that.
func (t tool) output(ctx context.Context, args ...string) (string, error) {
	output, err := t.command(ctx, args...).CombinedOutput()
	if err == nil || ctx.Err() != nil {
		return string(output), ctx.Err()
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	lines = lines[max(0, len(lines)-shownLines):]
	name := filepath.Base(t.path) + " " + args[0]
	return string(output), fmt.Errorf("%s failed (%w):\n  %s", name, err, strings.Join(lines, "\n  "))
}

// option is a launcher's flag. Its value is empty if it takes none.
type option struct{ name, value string }

func (o option) String() string {
	if o.value == "" {
		return o.name
	}
	return o.name + "=" + o.value
}

// cutOptions takes the flags that come before the first other word, or before "--".
func cutOptions(args []string, takesValue func(name string) bool) (options []option, rest []string, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, hasValue := strings.Cut(args[0], "=")
		if args = args[1:]; name == "--" {
			break
		}
		if !hasValue && takesValue(name) {
			if len(args) == 0 {
				return nil, nil, fmt.Errorf("%s needs a value", name)
			}
			value, args = args[0], args[1:]
		}
		options = append(options, option{name, value})
	}
	if len(args) == 0 {
		return nil, nil, errors.New("it names nothing to run")
	}
	return options, args, nil
}

func among(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func unsupported(flag option) error {
	return fmt.Errorf("its flag %s is not supported; leave it out, or install the server first and give its program", flag.name)
}
