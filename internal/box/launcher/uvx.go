package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	uvSourceFlags = []string{
		"--index", "--default-index", "-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--index-strategy",
		"--prerelease", "--exclude-newer", "-c", "--constraints", "--refresh-package", "--cache-dir",
	}
	uvSwitches  = []string{"--no-index", "--offline", "--refresh", "-n", "--no-cache", "-U", "--upgrade", "--native-tls", "--no-config"}
	uvIdleFlags = []string{"-q", "--quiet", "--isolated", "--no-progress", "--no-build"}
	uvValues    = among(append([]string{"--from", "-w", "--with", "-p", "--python", "--with-editable", "--with-requirements"}, uvSourceFlags...)...)

	// pythonTool is NAME, with extras and with @VERSION or a version specifier.
	pythonTool = regexp.MustCompile(`^(\w[\w.-]*)(\[[^\]]*\])?(?:@([\w.+!]+)|\s*([=<>~!].*))?$`)
)

// resolveUvx installs wheels only, since building a source distribution runs its code.
func resolveUvx(ctx context.Context, job *job, args []string) ([]string, error) {
	options, command, err := cutOptions(args, uvValues)
	if err != nil {
		return nil, err
	}
	var from string
	var with, venvFlags, installFlags []string
	for _, option := range options {
		switch {
		case option.name == "--from":
			from = option.value
		case option.name == "-w" || option.name == "--with":
			with = append(with, splitRequirements(option.value)...)
		case option.name == "-p" || option.name == "--python":
			venvFlags = append(venvFlags, "--python="+option.value)
		case slices.Contains(uvSourceFlags, option.name) || slices.Contains(uvSwitches, option.name):
			installFlags = append(installFlags, option.String())
		case !slices.Contains(uvIdleFlags, option.name):
			return nil, unsupported(option)
		}
	}
	if slices.Contains(installFlags, "--offline") {
		venvFlags = append(venvFlags, "--offline")
	}
	program, requirement := pythonRequirement(cmp.Or(from, command[0]))
	if from != "" {
		program = command[0]
	}
	requirements := append([]string{requirement}, with...)
	if program == "" || slices.ContainsFunc(requirements, isSourceTree) {
		return nil, errors.New("a package from git or a directory is built by its own code, which conform does not run " +
			"outside the sandbox; run `uv build --wheel` first, and give the wheel with --from")
	}

	venv, err := job.uvInstall(ctx, venvFlags, slices.Concat(installFlags, []string{"--"}, requirements))
	if err != nil {
		return nil, err
	}
	bin := filepath.Join(venv, "bin")
	job.prependPath(bin)
	for _, name := range []string{program, strings.ReplaceAll(program, "_", "-")} {
		if path := filepath.Join(bin, name); exists(path) {
			return append([]string{path}, command[1:]...), nil
		}
	}
	return nil, fmt.Errorf("no program is named %s; choose one of %q with `uvx --from PACKAGE PROGRAM`", program, pythonPrograms(bin))
}

// pythonRequirement returns the program that a tool's name implies, if any, and the requirement that installs it.
func pythonRequirement(tool string) (program, requirement string) {
	if strings.HasSuffix(tool, ".whl") {
		program, _, _ = strings.Cut(path.Base(tool), "-")
		return program, tool
	}
	switch parts := pythonTool.FindStringSubmatch(tool); {
	case parts == nil:
		return "", tool
	case parts[3] == "" || parts[3] == "latest":
		return parts[1], parts[1] + parts[2] + parts[4]
	default:
		return parts[1], parts[1] + parts[2] + "==" + parts[3]
	}
}

var requirementSeparator = regexp.MustCompile(`\[[^\]]*\]|,\s*\w`)

// splitRequirements cuts at the commas between packages, not at those in a[b,c] or a>=1,<2.
func splitRequirements(list string) []string {
	return strings.Split(requirementSeparator.ReplaceAllStringFunc(list, func(match string) string {
		if rest, separates := strings.CutPrefix(match, ","); separates {
			return "\n" + strings.TrimSpace(rest)
		}
		return match
	}), "\n")
}

func isSourceTree(requirement string) bool {
	return !strings.HasSuffix(requirement, ".whl") && (strings.Contains(requirement, "/") || strings.HasPrefix(requirement, "."))
}

// uvInstall returns a virtual environment with the packages installed. It is cached for its compiled bytecode, since a
// sandbox discards what each instance compiles.
func (j *job) uvInstall(ctx context.Context, venvFlags, installArgs []string) (string, error) {
	uv, err := j.tool("uv", "UV_")
	if err != nil {
		return "", err
	}
	if err := j.stage(); err != nil {
		return "", err
	}
	if err := uv.run(ctx, slices.Concat([]string{"venv", "--no-project", "--relocatable"}, venvFlags, []string{j.staging})...); err != nil {
		return "", err
	}
	// uv must not compile: it starts Python without -S, which would run the wheels' .pth files outside the sandbox.
	python := tool{path: filepath.Join(j.staging, "bin", "python"), dir: j.staging}
	uv.env = slices.DeleteFunc(uv.env, func(variable string) bool { return strings.HasPrefix(variable, "UV_COMPILE_BYTECODE=") })
	install := []string{"pip", "install", "--python", python.path, "--no-build", "--no-compile-bytecode"}
	if err := uv.run(ctx, append(install, installArgs...)...); err != nil {
		return "", fmt.Errorf("%w\nOnly wheels are installed. If a package has none, install the server yourself and give its program", err)
	}

	records, _ := fs.Glob(os.DirFS(j.staging), "lib/*/site-packages/*.dist-info/RECORD") // the pattern is valid
	var key []string
	for _, name := range append(records, "pyvenv.cfg") {
		content, err := os.ReadFile(filepath.Join(j.staging, name))
		if err != nil {
			return "", err
		}
		key = append(key, string(content))
	}
	return j.cached("uv", key, func() error {
		_ = python.run(ctx, "-I", "-S", "-m", "compileall", "-qq", "lib") // packages hold files that do not compile
		return ctx.Err()
	})
}

func pythonPrograms(bin string) []string {
	var names []string
	entries, _ := os.ReadDir(bin) // only for a message
	for _, entry := range entries {
		if name := entry.Name(); !strings.Contains(name, "activate") && !strings.HasPrefix(name, "python") && !strings.HasPrefix(name, "pydoc") {
			names = append(names, name)
		}
	}
	return names
}
