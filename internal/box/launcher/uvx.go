package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	uvIdleFlags = []string{"-q", "--quiet", "--no-progress", "--no-build"}
	uvValues    = among(append([]string{"--from", "-w", "--with", "-p", "--python", "--with-editable", "--with-requirements"}, uvSourceFlags...)...)

	// pythonTool is NAME, with extras and with @VERSION or a version specifier.
	pythonTool = regexp.MustCompile(`^(\w[\w.-]*)(\[[^\]]*\])?(?:@([\w.+!]+)|\s*([=<>~!].*))?$`)
)

// uvRequest is what a uvx command asks for.
type uvRequest struct {
	program string
	args    []string
	// name is that of the server's package, and requirement installs it.
	name, requirement string
	with              []string
	python            string
	// flags say where packages come from.
	flags            []string
	latest, isolated bool
}

func parseUvx(args []string) (uvRequest, error) {
	var request uvRequest
	options, command, err := cutOptions(args, uvValues)
	if err != nil {
		return request, err
	}
	var from string
	for _, option := range options {
		switch {
		case option.name == "--from":
			from = option.value
		case option.name == "-w" || option.name == "--with":
			request.with = append(request.with, splitRequirements(option.value)...)
		case option.name == "-p" || option.name == "--python":
			request.python = option.value
		case option.name == "--isolated":
			request.isolated = true
		case slices.Contains(uvSourceFlags, option.name) || slices.Contains(uvSwitches, option.name):
			request.flags = append(request.flags, option.String())
		case !slices.Contains(uvIdleFlags, option.name):
			return request, unsupported(option)
		}
	}
	target := cmp.Or(from, command[0])
	request.name, request.requirement = pythonRequirement(target)
	request.program, request.args, request.latest = request.name, command[1:], strings.HasSuffix(target, "@latest")
	if from != "" {
		request.program = command[0]
	}
	if request.program == "" || isSourceTree(request.requirement) || slices.ContainsFunc(request.with, isSourceTree) {
		return request, errors.New("a package from git or a directory is built by its own code, which conform does " +
			"not run outside the sandbox; run `uv build --wheel` first, and give the wheel with --from")
	}
	return request, nil
}

func resolveUvx(ctx context.Context, job *job, args []string) ([]string, error) {
	request, err := parseUvx(args)
	if err != nil {
		return nil, err
	}
	uv, err := job.tool("uv", "UV_")
	if err != nil {
		return nil, err
	}
	venv, err := installedTool(ctx, uv, request)
	if venv == "" && err == nil {
		venv, err = job.uvInstall(ctx, uv, request)
	}
	if err != nil {
		return nil, err
	}
	bin := filepath.Join(venv, "bin")
	job.prependPath(bin)
	for _, name := range []string{request.program, strings.ReplaceAll(request.program, "_", "-")} {
		if path := filepath.Join(bin, name); exists(path) {
			return append([]string{path}, request.args...), nil
		}
	}
	return nil, fmt.Errorf("no program is named %s; choose one of %q with `uvx --from PACKAGE PROGRAM`",
		request.program, pythonPrograms(bin))
}

// installedTool returns the environment from `uv tool install` that uvx would prefer to the index, or "".
// uv cannot be asked: it would start that environment's Python, and so run its .pth files outside the sandbox.
func installedTool(ctx context.Context, uv tool, request uvRequest) (string, error) {
	if request.latest || request.isolated {
		return "", nil
	}
	tools, err := uv.command(ctx, "tool", "dir", "--color=never").Output()
	if err != nil {
		return "", fmt.Errorf("uv tool dir: %w", err)
	}
	venv := filepath.Join(strings.TrimSpace(string(tools)), canonicalName(request.name))
	receipt, _ := os.ReadFile(filepath.Join(venv, "uv-receipt.toml")) // most tools are not installed
	contents := distributions(venv)
	installed := slices.IndexFunc(contents, func(d distribution) bool { return d.name == canonicalName(request.name) })
	if len(receipt) == 0 || installed < 0 {
		return "", nil
	}
	version := contents[installed].version
	_, pin, pinned := strings.Cut(request.requirement, "==")
	// uvx also compares the options of the two commands.
	plain := len(request.with)+len(request.flags) == 0 && request.python == "" &&
		!strings.Contains(string(receipt), "[tool.options]")
	switch {
	case plain && (request.requirement == request.name || request.requirement == request.name+"=="+version):
		return venv, nil
	case pinned && areDifferentReleases(pin, version):
		return "", nil
	}
	return "", fmt.Errorf("%s %s is installed as a uv tool, and uvx may or may not run that copy; "+
		"give its program in %s to test it, or add --isolated to test a new one",
		request.name, version, filepath.Join(venv, "bin"))
}

// plainRelease captures a version of digits, less the zeros at its end, since 1.2.0 equals 1.2.
var plainRelease = regexp.MustCompile(`^(\d+(?:\.\d+)*?)(?:\.0)*$`)

func areDifferentReleases(a, b string) bool {
	first, second := plainRelease.FindStringSubmatch(a), plainRelease.FindStringSubmatch(b)
	return first != nil && second != nil && first[1] != second[1]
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
