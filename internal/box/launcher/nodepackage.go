package launcher

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// nodePackage is a package.json.
type nodePackage struct {
	Name, Version string
	// Bin is one path, or paths by the names of the programs.
	Bin          json.RawMessage
	Dependencies map[string]string

	dir string
}

func readNodePackage(dir string) (nodePackage, error) {
	found := nodePackage{dir: dir}
	file := filepath.Join(dir, "package.json")
	data, err := os.ReadFile(file)
	if err != nil {
		return found, err
	}
	if err := json.Unmarshal(data, &found); err != nil {
		return found, fmt.Errorf("%s: %w", file, err)
	}
	return found, nil
}

func (p nodePackage) programs() map[string]string {
	var programs map[string]string
	var only string
	if json.Unmarshal(p.Bin, &programs) != nil && json.Unmarshal(p.Bin, &only) == nil {
		return map[string]string{path.Base(p.Name): only}
	}
	return programs
}

// defaultProgram picks a program as npm does: the only one, or else the one named after the package.
func (p nodePackage) defaultProgram() ([]string, error) {
	programs := p.programs()
	if files := slices.Compact(slices.Sorted(maps.Values(programs))); len(files) == 1 {
		return p.command(files[0]), nil
	}
	if file, found := programs[path.Base(p.Name)]; found {
		return p.command(file), nil
	}
	if len(programs) == 0 {
		return nil, fmt.Errorf("the package %s has no program to run", p.Name)
	}
	return nil, fmt.Errorf("the package %s has the programs %q; choose one with `npx -y -p %[1]s PROGRAM`", p.Name, slices.Sorted(maps.Keys(programs)))
}

// command prefers npm's link, since a server may look at the name that it was started by.
func (p nodePackage) command(file string) []string {
	target := filepath.Join(p.dir, file)
	info, err := os.Stat(target)
	if err != nil || info.Mode()&0o111 == 0 {
		return []string{"node", target} // npm would have made it executable
	}
	for _, name := range slices.Sorted(maps.Keys(p.programs())) {
		link := filepath.Join(strings.TrimSuffix(p.dir, p.Name), ".bin", name)
		if linked, err := os.Stat(link); err == nil && os.SameFile(info, linked) {
			return []string{link}
		}
	}
	return []string{target}
}

// installedProgram returns the program of the one package that a project depends on.
func installedProgram(root string) ([]string, error) {
	project, err := readNodePackage(root)
	if err != nil {
		return nil, err
	}
	for name := range project.Dependencies {
		installed, err := readNodePackage(filepath.Join(root, "node_modules", name))
		if err != nil {
			return nil, err
		}
		return installed.defaultProgram()
	}
	return nil, fmt.Errorf("npm installed nothing in %s", root)
}

// localProgram returns what npx would run without installing, or nil.
func (j *job) localProgram(spec string) (command []string, err error) {
	defer func() {
		if command != nil {
			j.prependPath(j.localBinDirs()...)
		}
	}()
	if dir := strings.TrimPrefix(spec, "file:"); (strings.HasPrefix(dir, ".") || filepath.IsAbs(dir)) && !tarball.MatchString(dir) {
		local, err := readNodePackage(j.abs(dir))
		if err != nil {
			return nil, err
		}
		return local.defaultProgram()
	}
	parts := registrySpec.FindStringSubmatch(spec)
	if parts == nil {
		return nil, nil
	}
	name, version := parts[1], parts[2]
	candidates := j.findUp(filepath.Join("node_modules", name, "package.json"))
	if manifests := j.findUp("package.json"); len(manifests) > 0 {
		if project, err := readNodePackage(filepath.Dir(manifests[0])); err == nil && project.programs()[spec] != "" {
			return project.command(project.programs()[spec]), nil
		}
		candidates = slices.Insert(candidates, 0, manifests[0])
	}
	if links := j.findUp(filepath.Join("node_modules", ".bin", spec)); len(links) > 0 {
		return links[:1], nil
	}
	for _, manifest := range candidates {
		local, err := readNodePackage(filepath.Dir(manifest))
		if err == nil && local.Name == name && (version == "" || version == local.Version) {
			return local.defaultProgram()
		}
	}
	return nil, nil
}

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
