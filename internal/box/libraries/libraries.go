// Package libraries tells from a server's files what its requests do not show: that it is a Go program, and which
// libraries that retry it is built with. It runs nothing, and what it cannot read it leaves out.
package libraries

import (
	"debug/buildinfo"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Go is in the list of a server that is a Go program.
const Go = "go"

// Known are the libraries that are looked for. Other dependencies are not recorded, since their names may be private.
var Known = []string{"axios-retry", "contentful-management", "go-retryablehttp", "got", "ky", "tenacity"}

// manifests list a project's dependencies.
var manifests = []string{"package.json", "pyproject.toml", "requirements.txt", "go.mod"}

// maxTextBytes is as much of a script or a manifest as is read.
const maxTextBytes = 1 << 20

// Of returns the libraries of the server that a command starts in a directory, sorted.
func Of(command []string, dir string) []string {
	entry := entryOf(command, dir)
	if found := ofGoProgram(entry); found != nil {
		return found
	}
	start := dir
	if entry != "" {
		start = filepath.Dir(entry)
	}
	project := projectOf(start)
	for _, path := range launched(project) {
		if found := ofGoProgram(path); found != nil {
			return found
		}
	}
	script := readText(entry)
	texts := []string{script, pythonMetadata(entry, script)}
	for _, manifest := range manifests {
		if project != "" {
			texts = append(texts, readText(filepath.Join(project, manifest)))
		}
	}
	return named(strings.Join(texts, "\n"))
}

var scriptName = regexp.MustCompile(`\.([cm]?[jt]s|py)$`)

// entryOf returns the script that an interpreter is given, or else the program, with links followed. It is empty for
// a build tool, whose own files say nothing of the server.
func entryOf(command []string, dir string) string {
	if len(command) == 0 {
		return ""
	}
	path := command[0]
	if i := slices.IndexFunc(command, scriptName.MatchString); i >= 0 {
		path = command[i]
	} else if !strings.ContainsRune(path, filepath.Separator) {
		if slices.Contains([]string{"go", "npm", "pnpm", "yarn", "uv", "poetry"}, path) {
			return ""
		}
		path, _ = exec.LookPath(path) // empty if there is none
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, _ = filepath.EvalSymlinks(path)
	if !isFile(path) {
		return ""
	}
	return path
}

// projectOf returns the nearest directory, from dir up, that has a manifest.
func projectOf(dir string) string {
	dir, _ = filepath.Abs(dir)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if slices.ContainsFunc(manifests, func(name string) bool { return isFile(filepath.Join(dir, name)) }) {
			return dir
		}
	}
	return ""
}

// launched returns the files that an installed npm package may be a launcher for: those near its top, and near the top
// of its optional dependencies, which is how npm picks a binary for the platform.
func launched(project string) (paths []string) {
	const marker = "/node_modules/"
	end := strings.LastIndex(project, marker)
	if end < 0 {
		return nil
	}
	var manifest struct{ OptionalDependencies map[string]string }
	_ = json.Unmarshal([]byte(readText(filepath.Join(project, "package.json"))), &manifest)
	packages := []string{project}
	for name := range manifest.OptionalDependencies {
		// A package for one platform is named after its launcher. Others, such as esbuild's, are not the server.
		if strings.Contains(name, filepath.Base(project)) {
			beside, beneath := filepath.Join(project[:end], marker, name), filepath.Join(project, marker, name)
			packages = append(packages, beside, beneath)
		}
	}
	for _, dir := range packages {
		for _, pattern := range []string{"*", "*/*"} {
			matches, _ := filepath.Glob(filepath.Join(dir, pattern))
			paths = append(paths, matches...)
		}
	}
	return paths
}

func ofGoProgram(path string) []string {
	if !isFile(path) {
		return nil
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return nil
	}
	found := []string{Go}
	for _, module := range info.Deps {
		if name := filepath.Base(module.Path); strings.HasPrefix(name, "go-") && slices.Contains(Known, name) {
			found = append(found, name)
		}
	}
	return found
}

var consoleScript = regexp.MustCompile(`(?m)^from (\w+)[\w.]* import`)

// pythonMetadata returns the requirements of the package behind a console script in a virtual environment.
func pythonMetadata(entry, script string) string {
	module := consoleScript.FindStringSubmatch(script)
	if module == nil {
		return ""
	}
	pattern := filepath.Join(entry, "../../lib/python*/site-packages", module[1]+"-*.dist-info/METADATA")
	if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
		return readText(matches[0])
	}
	return ""
}

// named finds the libraries that a text imports or requires. A name alone is not enough, since "got" is a word.
func named(text string) (found []string) {
	for _, name := range Known {
		uses := regexp.MustCompile(strings.ReplaceAll(`(?m)(from|require\()\s*["']NAME["']|"NAME":\s*"[\^~\d]|`+
			`^(import|from|Requires-Dist:) NAME\b|(^|")NAME([<>=~]=?\d|",?$|$)|/NAME v\d`, "NAME", name))
		if strings.Contains(text, name) && uses.MatchString(text) {
			found = append(found, name)
		}
	}
	return found
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func readText(path string) string {
	if !isFile(path) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, maxTextBytes))
	return string(data)
}
