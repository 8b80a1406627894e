package launcher

import (
	"debug/buildinfo"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
)

var nodeScript = regexp.MustCompile(`\.[cm]?[jt]s$`)

// PackageOf returns the package that a prepared server's program comes from, as NAME@VERSION, or "" if it cannot tell.
// The version that a server reports of itself is often a constant, or that of its SDK.
func PackageOf(server config.Server) string {
	dir, err := filepath.Abs(server.Dir)
	if err != nil || len(server.Command) == 0 {
		return ""
	}
	here := job{dir: dir}
	program := here.abs(server.Command[0])
	if !strings.Contains(server.Command[0], "/") {
		program = findOnPath(server)
	}
	program, _ = filepath.EvalSymlinks(program) // empty if there is none
	// The script comes first: in `tsx server.ts`, the program's own package is not the server.
	if script := slices.IndexFunc(server.Command[1:], nodeScript.MatchString); script >= 0 {
		// More than one, as with --require, leaves it open which is the server.
		if slices.ContainsFunc(server.Command[script+2:], nodeScript.MatchString) {
			return ""
		}
		file, _ := filepath.EvalSymlinks(here.abs(server.Command[script+1]))
		return nodePackageOf(file).id()
	}
	owner := nodePackageOf(program)
	for _, file := range owner.programs() {
		if filepath.Join(owner.dir, file) == program {
			return owner.id()
		}
	}
	for _, installed := range distributions(filepath.Dir(filepath.Dir(program))) {
		record, _ := os.ReadFile(installed.record) // then it lists nothing
		if strings.Contains(string(record), "../bin/"+filepath.Base(program)+",") {
			return installed.name + "@" + installed.version
		}
	}
	if built, err := buildinfo.ReadFile(program); err == nil && strings.HasPrefix(built.Main.Version, "v") {
		return built.Main.Path + "@" + built.Main.Version
	}
	return ""
}

func findOnPath(server config.Server) string {
	for _, dir := range filepath.SplitList(pathOf(server)) {
		if program := filepath.Join(dir, server.Command[0]); exists(program) {
			return program
		}
	}
	return ""
}

// nodePackageOf returns the nearest package with a name above a file, or an empty one.
func nodePackageOf(file string) nodePackage {
	if file == "" {
		return nodePackage{}
	}
	for _, manifest := range (&job{dir: filepath.Dir(file)}).findUp("package.json") {
		if found, err := readNodePackage(filepath.Dir(manifest)); err == nil && found.Name != "" {
			return found
		}
	}
	return nodePackage{}
}

func (p nodePackage) id() string {
	if p.Version == "" {
		return ""
	}
	return p.Name + "@" + p.Version
}

// distribution is an installed Python package. record is the file that lists its files.
type distribution struct{ name, version, record string }

func distributions(venv string) []distribution {
	var found []distribution
	records, _ := fs.Glob(os.DirFS(venv), "lib/*/site-packages/*.dist-info/RECORD") // the pattern is valid
	for _, record := range records {
		name, version, _ := strings.Cut(strings.TrimSuffix(filepath.Base(filepath.Dir(record)), ".dist-info"), "-")
		found = append(found, distribution{canonicalName(name), version, filepath.Join(venv, record)})
	}
	return found
}

var nameSeparators = regexp.MustCompile(`[-_.]+`)

// canonicalName normalizes the name of a Python package, as PEP 503 does.
func canonicalName(name string) string {
	return strings.ToLower(nameSeparators.ReplaceAllString(name, "-"))
}
