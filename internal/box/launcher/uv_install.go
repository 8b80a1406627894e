package launcher

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// uv gives its reasons only as prose. The tests hold these patterns against the real uv.
var (
	lacksWheel  = regexp.MustCompile(`no\s+usable\s+wheels|building\s+from\s+source\s+is\s+disabled`)
	needsPython = regexp.MustCompile(`does\s+not\s+satisfy\s+Python\s*>=\s*3\.(\d+)[.\d]*`)
	wouldAdd    = regexp.MustCompile(`(?m)^ \+ (\S+)==(\S+)$`)
)

// asUvx keeps uv from reading the settings and the .python-version of the working directory, which uvx ignores.
var asUvx = []string{"--project=/", "--color=never"}

// uvInstaller fills a virtual environment with what uvx would. It takes wheels only, since building a source
// distribution runs its code.
type uvInstaller struct {
	uvRequest
	uv   tool
	venv string
}

// uvInstall returns a virtual environment with the packages installed. It is cached for its compiled bytecode, since a
// sandbox discards what each instance compiles.
func (j *job) uvInstall(ctx context.Context, uv tool, request uvRequest) (string, error) {
	if err := j.stage(); err != nil {
		return "", err
	}
	// uv must not compile: it starts Python without -S, which would run the wheels' .pth files outside the sandbox.
	uv.env = slices.DeleteFunc(uv.env, func(pair string) bool { return strings.HasPrefix(pair, "UV_COMPILE_BYTECODE=") })
	installer := &uvInstaller{uvRequest: request, uv: uv, venv: j.staging}
	if err := installer.install(ctx); err != nil {
		return "", err
	}

	files := []string{filepath.Join(j.staging, "pyvenv.cfg")}
	for _, installed := range distributions(j.staging) {
		files = append(files, installed.record)
	}
	var key []string
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		key = append(key, string(content))
	}
	return j.cached("uv", key, func() error {
		python := tool{path: installer.interpreter(), dir: j.staging}
		_ = python.run(ctx, "-I", "-S", "-m", "compileall", "-qq", "lib") // packages hold files that do not compile
		return ctx.Err()
	})
}

func (i *uvInstaller) interpreter() string { return filepath.Join(i.venv, "bin", "python") }

// install leaves the environment empty until its last step, since each call of uv may start its Python.
func (i *uvInstaller) install(ctx context.Context) error {
	if err := i.makeVenv(ctx, i.python); err != nil {
		return err
	}
	requirements := append([]string{i.requirement}, i.with...)
	for {
		version, err := i.resolve(ctx, requirements)
		if err != nil {
			return err
		}
		newer, err := i.newerRelease(ctx, version, requirements)
		if err != nil {
			return err
		}
		if newer == "" {
			_, err := i.pipInstall(ctx, nil, requirements...)
			return err
		}
		requirements = append(requirements, newer)
	}
}

func (i *uvInstaller) makeVenv(ctx context.Context, python string) error {
	args := append([]string{"venv", "--no-project", "--relocatable"}, asUvx...)
	if python != "" {
		args = append(args, "--python="+python)
	}
	for _, flag := range i.flags {
		if flag == "--offline" || flag == "--no-config" {
			args = append(args, flag)
		}
	}
	if err := os.RemoveAll(i.venv); err != nil {
		return err
	}
	return i.uv.run(ctx, append(args, i.venv)...)
}

func (i *uvInstaller) pipInstall(ctx context.Context, flags []string, requirements ...string) (string, error) {
	install := []string{"pip", "install", "--python", i.interpreter(), "--no-build", "--no-compile-bytecode"}
	return i.uv.output(ctx, slices.Concat(install, asUvx, i.flags, flags, []string{"--"}, requirements)...)
}

// resolve returns the version of the server that wheels can satisfy, or "" for a file. As uvx does, it moves to
// the oldest Python that the packages allow if the default is too old for any release.
func (i *uvInstaller) resolve(ctx context.Context, requirements []string) (string, error) {
	printed, err := i.pipInstall(ctx, []string{"--dry-run"}, requirements...)
	if needed := needsPython.FindStringSubmatch(printed); err != nil && needed != nil && i.python == "" {
		minor, _ := strconv.Atoi(needed[1]) // it is all digits
		_, oldest, _ := strings.Cut(needed[0], ">=")
		if err := i.makeVenv(ctx, fmt.Sprintf(">=%s,<3.%d", strings.Trim(oldest, ". \n"), minor+1)); err != nil {
			return "", err
		}
		printed, err = i.pipInstall(ctx, []string{"--dry-run"}, requirements...)
	}
	if err != nil && lacksWheel.MatchString(printed) {
		return "", i.withoutWheel(err)
	}
	return i.versionIn(printed), err
}

// newerRelease finds out whether uvx would go further than version, as it does for @latest. It returns the requirement
// that says so, or an error if that release was passed over only for lack of a wheel.
func (i *uvInstaller) newerRelease(ctx context.Context, version string, requirements []string) (string, error) {
	if version == "" || strings.HasSuffix(i.requirement, "=="+version) {
		return "", nil
	}
	newer := i.name + ">" + version
	alone := []string{"--dry-run", "--no-deps"}
	if !slices.ContainsFunc(i.flags, func(flag string) bool { return strings.HasPrefix(flag, "--prerelease") }) {
		alone = append(alone, "--prerelease=disallow")
	}
	printed, err := i.pipInstall(ctx, alone, i.requirement, newer)
	if i.latest && (err == nil || needsPython.MatchString(printed)) {
		return newer, nil
	}
	if newest := i.versionIn(printed); err == nil {
		// A plain conflict makes uvx pass over a release too.
		printed, err = i.pipInstall(ctx, []string{"--dry-run"}, append(requirements, newer+",<="+newest)...)
	}
	if err != nil && lacksWheel.MatchString(printed) {
		return "", fmt.Errorf("uvx would run a newer release than %s==%s, the newest that conform can install: %w",
			i.name, version, i.withoutWheel(err))
	}
	return "", ctx.Err()
}

func (i *uvInstaller) versionIn(printed string) string {
	for _, added := range wouldAdd.FindAllStringSubmatch(printed, -1) {
		if added[1] == canonicalName(i.name) && !strings.HasSuffix(i.requirement, ".whl") {
			return added[2]
		}
	}
	return ""
}

func (i *uvInstaller) withoutWheel(cause error) error {
	return fmt.Errorf("%w\nOnly wheels are installed, since a build runs a package's code outside the sandbox. "+
		"To test it, run `uv tool install %s` yourself and give its program", cause, i.name)
}
