package box

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Spec describes a box.
type Spec struct {
	// Dir is the server's working directory. The default is the agent's own.
	Dir string
	// Home is the user's real home. The box's own has links to those of its entries that are not private.
	Home string
	// Offered names further paths that the server may see, though they lie in a private part of the home.
	Offered []string
	// Writable names further directories that the server is likely to write in, such as that of its code.
	Writable []string
}

// SpecFor describes a box on the host for a command. It offers the command's own code, and the paths that its
// arguments and variables name.
func SpecFor(dir string, command []string, environments ...map[string]string) Spec {
	spec := Spec{Dir: dir}
	spec.Home, _ = os.UserHomeDir() // without one there is nothing to link
	existing := func(path string) (found []string) {
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(dir, path)) // EvalSymlinks rejects a failure
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			found = []string{path, resolved}
		}
		return found
	}
	var code []string
	for _, environment := range environments {
		for name, value := range environment {
			for _, entry := range filepath.SplitList(value) {
				paths := existing(entry)
				spec.Offered = append(spec.Offered, paths...)
				if name != "PATH" || paths == nil {
					continue
				}
				spec.Offered = append(spec.Offered, librariesBeside(paths[1])...)
				if len(command) > 0 {
					code = append(code, existing(filepath.Join(entry, command[0]))...)
				}
			}
		}
	}
	for i, word := range command {
		_, value, _ := strings.Cut(word, "=")
		paths := existing(word)
		spec.Offered = slices.Concat(spec.Offered, paths, existing(value))
		if paths == nil {
			continue
		}
		if info, err := os.Stat(paths[1]); err == nil && info.Mode().IsRegular() {
			spec.Writable = append(spec.Writable, filepath.Dir(paths[1]))
		}
		if i == 0 || slices.Contains(codeExtensions, filepath.Ext(word)) {
			code = append(code, paths...)
		}
	}
	for _, file := range code {
		spec.Offered = slices.Concat(spec.Offered, librariesBeside(filepath.Dir(file)), projectsAround(filepath.Dir(file)))
	}
	spec.Offered = slices.Compact(slices.Sorted(slices.Values(spec.Offered)))
	return spec
}

// codeExtensions tell a server's code, which needs the files around it, from a file of settings, which does not.
var codeExtensions = strings.Fields(".js .mjs .cjs .ts .mts .py .rb .php .sh .jar .dll")

// librariesBeside returns what the programs in a bin directory need. It does not return the parent, since that of
// ~/.cargo/bin or ~/.docker/bin holds credentials.
func librariesBeside(bin string) []string {
	if filepath.Base(bin) != "bin" {
		return nil
	}
	var paths []string
	for name := range strings.FieldsSeq("lib lib64 libexec conf ssl pyvenv.cfg") {
		paths = append(paths, filepath.Join(filepath.Dir(bin), name))
	}
	return paths
}

// projectsAround returns a directory of code, and those above it that are the root of a project.
func projectsAround(dir string) []string {
	projects := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for marker := range strings.FieldsSeq("package.json node_modules pyproject.toml pyvenv.cfg Gemfile") {
			if exists(filepath.Join(dir, marker)) {
				projects = append(projects, dir)
				break
			}
		}
	}
	return projects
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
