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
