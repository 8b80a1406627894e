package launcher

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// presentProgram returns what npx would run without installing, or nil. It looks in the order of npm's libnpmexec:
// a program of the project, of its dependencies, or of the global prefix, and then a local or global package.
func (j *job) presentProgram(ctx context.Context, spec string) ([]string, error) {
	dir := strings.TrimPrefix(spec, "file:")
	if (strings.HasPrefix(dir, ".") || filepath.IsAbs(dir)) && !tarball.MatchString(dir) {
		local, err := readNodePackage(j.abs(dir))
		if err != nil {
			return nil, err
		}
		return local.defaultProgram()
	}
	if !registrySpec.MatchString(spec) {
		return nil, nil
	}
	if project := j.project(); project.programs()[spec] != "" {
		return project.command(project.programs()[spec]), nil
	}
	if links := j.findUp(filepath.Join("node_modules", ".bin", spec)); len(links) > 0 {
		return links[:1], nil
	}
	prefix, err := j.globalPrefix(ctx)
	if err != nil {
		return nil, err
	}
	if link := filepath.Join(prefix, "bin", spec); exists(link) {
		return []string{link}, nil
	}
	if local := j.localPackage(ctx, spec); local != nil {
		return local.defaultProgram()
	}
	global := filepath.Join(prefix, "lib", "node_modules", registrySpec.FindStringSubmatch(spec)[1])
	if installed := j.matching(ctx, spec, global, "--global"); installed != nil {
		return installed.defaultProgram()
	}
	return nil, nil
}

// project returns the nearest package.json, or an empty one.
func (j *job) project() nodePackage {
	manifests := j.findUp("package.json")
	if len(manifests) == 0 {
		return nodePackage{}
	}
	project, _ := readNodePackage(filepath.Dir(manifests[0])) // npx passes over one that it cannot read
	return project
}

// globalPrefix returns where `npm install --global` and `npm link` put packages.
func (j *job) globalPrefix(ctx context.Context) (string, error) {
	npm, err := j.npm()
	if err != nil {
		return "", err
	}
	prefix, err := npm.command(ctx, "prefix", "--global", "--no-update-notifier").Output()
	if err != nil {
		return "", fmt.Errorf("npm prefix: %w", err)
	}
	return strings.TrimSpace(string(prefix)), nil
}

// localPackage returns the project or its dependency that a spec accepts, or nil.
func (j *job) localPackage(ctx context.Context, spec string) *nodePackage {
	parts := registrySpec.FindStringSubmatch(spec)
	if parts == nil {
		return nil
	}
	for _, dir := range append([]string{j.project().dir}, j.findUp(filepath.Join("node_modules", parts[1]))...) {
		if local := j.matching(ctx, spec, dir, "--all"); dir != "" && local != nil {
			return local
		}
	}
	return nil
}

// matching returns the package in dir, if a registry spec accepts it. npm decides for a range, in the tree that
// scope names. A tag accepts none, since only the registry knows what it means.
func (j *job) matching(ctx context.Context, spec, dir, scope string) *nodePackage {
	parts := registrySpec.FindStringSubmatch(spec)
	name, version := parts[1], parts[2]
	found, err := readNodePackage(dir)
	switch {
	case err != nil || found.Name != name:
		return nil
	case version == "" || version == found.Version:
		return &found
	case exactVersion.MatchString(version):
		return nil
	}
	npm, err := j.npm()
	if err != nil {
		return nil // installing reports it
	}
	// npm also fails for flaws elsewhere in the tree, and still lists what matches.
	listed, _ := npm.command(ctx, "ls", "--parseable", "--long", "--no-update-notifier", scope, spec).Output()
	if slices.Contains(strings.FieldsFunc(string(listed), isListSeparator), name+"@"+found.Version) {
		return &found
	}
	return nil
}

func isListSeparator(char rune) bool { return char == ':' || char == '\n' }

func (j *job) localBinDirs() []string { return j.findUp(filepath.Join("node_modules", ".bin")) }

// findUp returns where a relative path exists in the working directory and those above it, the nearest first.
func (j *job) findUp(relative string) []string {
	var found []string
	for dir := j.dir; ; dir = filepath.Dir(dir) {
		if path := filepath.Join(dir, relative); exists(path) {
			found = append(found, path)
		}
		if dir == filepath.Dir(dir) {
			return found
		}
	}
}
