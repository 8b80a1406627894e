package launcher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	npmSourceFlags = []string{"--registry", "--userconfig", "--cache", "--before", "--offline", "--prefer-offline", "--prefer-online", "--legacy-peer-deps"}
	npmIdleFlags   = []string{"-y", "--yes", "-q", "--quiet", "-s", "--silent", "--loglevel", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"}
	npmTakesValue  = among("-p", "--package", "-c", "--call", "--registry", "--userconfig", "--cache", "--before", "--loglevel")

	// npmInertFlags keep package code from running. Some versions of npm run the prepare script of a git
	// dependency in spite of --ignore-scripts, so they are also left with no git and no shell.
	npmInertFlags = []string{
		"--ignore-scripts", "--allow-git=none", "--git=false", "--script-shell=false",
		"--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error",
		"--global=false", "--save", "--save-prod", "--package-lock", "--bin-links",
	}

	registrySpec = regexp.MustCompile(`^((?:@[\w.~-]+/)?\w[\w.~-]*)(?:@([^/:]*))?$`)
	exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$`)
	tarball      = regexp.MustCompile(`\.(?:tgz|tar\.gz|tar)$`)
)

// resolveNpmExec differs from npx in that npm takes flags from anywhere before "--".
func resolveNpmExec(ctx context.Context, job *job, args []string) ([]string, error) {
	var flags, words []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			words, i = append(words, args[i+1:]...), len(args)
		case npmTakesValue(arg) && i+1 < len(args):
			flags, i = append(flags, arg, args[i+1]), i+1
		case strings.HasPrefix(arg, "-"):
			flags = append(flags, arg)
		default:
			words = append(words, arg)
		}
	}
	return resolveNpx(ctx, job, slices.Concat(flags, []string{"--"}, words))
}

func resolveNpx(ctx context.Context, job *job, args []string) ([]string, error) {
	options, command, err := cutOptions(args, npmTakesValue)
	if err != nil {
		return nil, err
	}
	var specs, flags []string
	mayInstall := true
	for _, option := range options {
		switch {
		case option.name == "-p" || option.name == "--package":
			specs = append(specs, option.value)
		case option.name == "--no" || option.name == "--no-install":
			mayInstall = false
		case slices.Contains(npmSourceFlags, option.name):
			flags = append(flags, option.String())
		case !slices.Contains(npmIdleFlags, option.name):
			return nil, unsupported(option)
		}
	}
	namesPackage := len(specs) == 0
	if namesPackage {
		present, err := job.presentProgram(ctx, command[0])
		if present != nil || err != nil {
			job.prependPath(job.localBinDirs()...)
			return append(present, command[1:]...), err
		}
		specs = command[:1]
	} else {
		specs = slices.DeleteFunc(specs, func(spec string) bool { return job.localPackage(ctx, spec) != nil })
		if len(specs) == 0 {
			job.prependPath(job.localBinDirs()...)
			return command, nil
		}
	}
	if !mayInstall {
		return nil, fmt.Errorf("%s is not installed here, and --no forbids fetching it", specs[0])
	}
	root, err := job.npmInstall(ctx, specs, flags)
	if err != nil {
		return nil, err
	}
	job.prependPath(append([]string{filepath.Join(root, "node_modules", ".bin")}, job.localBinDirs()...)...)
	if !namesPackage {
		return command, nil
	}
	program, err := installedProgram(root)
	return append(program, command[1:]...), err
}

func (j *job) npm() (tool, error) { return j.tool("npm", "npm_config_", "NPM_CONFIG_") }

// npmInstall returns a project that has the packages installed.
func (j *job) npmInstall(ctx context.Context, typed, flags []string) (string, error) {
	specs, pinned, err := j.npmSpecs(typed)
	if err != nil {
		return "", err
	}
	npm, err := j.npm()
	if err != nil {
		return "", err
	}
	if err := j.stage(); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(j.staging, "package.json"), []byte(`{"name": "conform-server", "private": true}`), 0o644); err != nil {
		return "", err
	}
	// The project's settings may name a private registry.
	if settings := j.findUp(".npmrc"); len(settings) > 0 && exists(filepath.Join(filepath.Dir(settings[0]), "package.json")) {
		if err := os.Symlink(settings[0], filepath.Join(j.staging, ".npmrc")); err != nil {
			return "", err
		}
	}
	install := slices.Concat([]string{"install", "--prefix", j.staging}, flags, npmInertFlags)
	if pinned {
		return j.cached("npm", slices.Concat(flags, specs), func() error { return npm.run(ctx, slices.Concat(install, specs)...) })
	}

	// A tag, a range or a file may mean something new since the last run, so the key is what it resolves to.
	if err := npm.run(ctx, slices.Concat(install, []string{"--package-lock-only"}, specs)...); err != nil {
		return "", err
	}
	lock, err := os.ReadFile(filepath.Join(j.staging, "package-lock.json"))
	if err != nil {
		return "", err
	}
	return j.cached("npm", []string{string(lock)}, func() error { return npm.run(ctx, install...) })
}

// npmSpecs refuses what npm would have to build, and reports whether all the rest are exact versions.
func (j *job) npmSpecs(typed []string) (specs []string, pinned bool, err error) {
	pinned = true
	for _, spec := range typed {
		switch parts := registrySpec.FindStringSubmatch(spec); {
		case tarball.MatchString(spec):
			if pinned = false; !strings.Contains(spec, "://") {
				spec = j.abs(strings.TrimPrefix(spec, "file:"))
			}
		case parts != nil:
			pinned = pinned && exactVersion.MatchString(parts[2])
		default:
			return nil, false, errors.New("a package from git or a directory is built by its own scripts, which conform does not run " +
				"outside the sandbox; build it first and give its program, or the .tgz from `npm pack`")
		}
		specs = append(specs, spec)
	}
	return specs, pinned, nil
}
