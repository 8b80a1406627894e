package invocation

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mounts returns what the container must see, at the same paths as here, so that no argument or config changes.
func (i Invocation) mounts(home string) []string {
	var mounts []string
	for _, path := range append([]string{i.Dir}, i.Paths...) {
		mounts = append(mounts, projectOf(path, home))
	}
	slices.Sort(mounts)
	mounts = slices.Compact(mounts)
	return slices.DeleteFunc(slices.Clone(mounts), func(path string) bool {
		return path == "/" || slices.ContainsFunc(mounts, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
	})
}

// projectOf returns the outermost project that holds a path, since a workspace keeps dependencies at its root, or else
// the path. The home directory is no project, even under git.
func projectOf(path, home string) string {
	project := path
	for dir := path; dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, marker := range []string{".git", "package.json", "pyproject.toml"} {
			if _, err := os.Stat(filepath.Join(dir, marker)); err == nil {
				project = dir
			}
		}
	}
	return project
}

func mountFlag(path string) []string {
	if !strings.Contains(path, ":") {
		return []string{"-v", path + ":" + path}
	}
	field := strings.ReplaceAll(path, `"`, `""`) // the long form is a line of CSV
	return []string{"--mount", `type=bind,"source=` + field + `","target=` + field + `"`}
}
