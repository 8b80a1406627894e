package learn

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpconform/conform/internal/config"
)

// Limits on what is read of one package.
const (
	maxSourceFiles = 5000
	maxSourceBytes = 16 << 20
)

var (
	sourceFile = regexp.MustCompile(`\.([cm]?js|ts|py)$`)
	// notRun are files and directories that the server does not load.
	notRun = regexp.MustCompile(`\.d\.ts$|\.(test|spec)\.|^(\..+|node_modules|site-packages|tests?|__tests__|examples?)$`)
	// flagFilter matches a filter that keeps the elements which have a flag.
	flagFilter = regexp.MustCompile(`\.filter\(\s*\(?\w+\)?\s*=>\s*\w+\.(\w+)\s*\)`)
)

// Source is the server's own package. Its code names the fields that an error does not.
// Nothing is read until a search needs it, and nothing in it is run. The zero value is empty.
type Source struct {
	// Server says where the package is.
	Server config.Server

	once sync.Once
	code [][]byte
	// libraries are the directories of the package's own dependencies.
	libraries []string

	mu        sync.Mutex
	byDomain  map[string][][]byte
	reads     map[string]int
	functions map[string]string
}

func (s *Source) open() {
	s.once.Do(func() {
		s.byDomain, s.functions = map[string][][]byte{}, map[string]string{}
		root := packageOf(s.Server)
		if root == "" {
			return
		}
		s.code = readPackage(root)
		var manifest struct{ Dependencies map[string]string }
		text, _ := os.ReadFile(filepath.Join(root, "package.json"))
		_ = json.Unmarshal(text, &manifest) // without one there are no libraries to read
		for _, name := range slices.Sorted(maps.Keys(manifest.Dependencies)) {
			if parent := nearest(root, filepath.Join("node_modules", name)); parent != "" && filepath.IsLocal(name) {
				s.libraries = append(s.libraries, filepath.Join(parent, "node_modules", name))
			}
		}
	})
}

// packageOf finds the script that a command runs, and returns the directory of its package, or else the script.
func packageOf(server config.Server) string {
	if server.Image != "" {
		return ""
	}
	for _, word := range server.Command {
		if !filepath.IsAbs(word) {
			word, _ = filepath.Abs(filepath.Join(server.Dir, word))
		}
		if script, err := filepath.EvalSymlinks(word); err == nil && sourceFile.MatchString(script) {
			manifest := "package.json"
			if filepath.Ext(script) == ".py" {
				manifest = "pyproject.toml"
			}
			return cmp.Or(nearest(filepath.Dir(script), manifest), script)
		}
	}
	return ""
}

// nearest returns the closest directory, from dir upwards, that holds a file.
func nearest(dir, file string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, file)); err == nil {
			return dir
		}
	}
	return ""
}

// readPackage returns the code of a package.
func readPackage(root string) (code [][]byte) {
	root, _ = filepath.EvalSymlinks(root)
	files, size := 0, int64(0)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if files++; files > maxSourceFiles {
			return fs.SkipAll
		}
		skipped := err != nil || path != root && notRun.MatchString(entry.Name())
		switch {
		case skipped && entry != nil && entry.IsDir():
			return fs.SkipDir
		case skipped || !entry.Type().IsRegular():
		case sourceFile.MatchString(path):
			if info, err := entry.Info(); err == nil && size+info.Size() <= maxSourceBytes {
				text, _ := os.ReadFile(path) // a file that cannot be read gives no hints
				code, size = append(code, text), size+info.Size()
			}
		}
		return nil
	})
	return code
}

// codeFor returns the package's code, and that of the libraries that name a host's domain, as the API's SDK does.
func (s *Source) codeFor(host string) [][]byte {
	s.open()
	labels := strings.Split(host, ".")
	domain := strings.Join(labels[max(0, len(labels)-2):], ".")
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.byDomain[domain]; !known {
		all := slices.Clone(s.code)
		for _, library := range s.libraries {
			code := readPackage(library)
			if slices.ContainsFunc(code, func(text []byte) bool { return bytes.Contains(text, []byte(domain)) }) {
				all = append(all, code...)
			}
		}
		s.byDomain[domain] = all
	}
	return s.byDomain[domain]
}

// owners lists the fields from which the code reads a property, the most frequent first: sys, for entry.sys.version.
func (s *Source) owners(host, property string) []string {
	counts := map[string]int{}
	for _, text := range s.codeFor(host) {
		for _, access := range []string{"." + property, `["` + property + `"]`, `['` + property + `']`, "[" + property + "]"} {
			for before, after, found := bytes.Cut(text, []byte(access)); found; before, after, found = bytes.Cut(after, []byte(access)) {
				if len(after) > 0 && access[0] == '.' && isNamePart(rune(after[0])) {
					continue
				}
				if name := lastField(before); name != "" {
					counts[name]++
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// flags lists the fields by which the code filters lists.
func (s *Source) flags(host string) []string {
	var names []string
	for _, text := range s.codeFor(host) {
		for _, match := range flagFilter.FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
	}
	return distinct(names)
}

// fieldsAbout lists the fields that the code reads whose names hold one of the words, the most frequent first.
func (s *Source) fieldsAbout(words []string) []string {
	s.open()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads == nil {
		s.reads = map[string]int{}
		for _, text := range s.code {
			for rest, found := text, true; found; {
				_, rest, found = bytes.Cut(rest, []byte("."))
				end := bytes.IndexFunc(rest, func(char rune) bool { return !isNamePart(char) })
				if end > 0 && rest[end] != '(' && 'a' <= rest[0] && rest[0] <= 'z' {
					s.reads[string(rest[:end])]++
				}
			}
		}
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.reads)), func(name string) bool {
		lower := strings.ToLower(name)
		return !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
	})
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(s.reads[b]-s.reads[a], cmp.Compare(a, b)) })
	return names
}

// lastField returns the field with which an expression ends, as in a.name and a["name"].
func lastField(code []byte) string {
	code = bytes.TrimRight(code, `"']`+" \r\n\t")
	rest := bytes.TrimRightFunc(code, isNamePart)
	if len(rest) == 0 || !bytes.ContainsAny(rest[len(rest)-1:], `."'`) || bytes.HasSuffix(rest, []byte("...")) || bytes.HasSuffix(rest, []byte("this.")) {
		return ""
	}
	return string(code[len(rest):])
}

func isNamePart(char rune) bool {
	return char == '_' || '0' <= char && char <= '9' || 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z'
}
