package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
)

// previousSuffix marks the files of an earlier run, which no reader of reports looks for.
const previousSuffix = ".previous"

// signatures match the opening of each file as every release has written it. A file of the same name that does not
// match is the user's.
var signatures = map[string]*regexp.Regexp{
	runFile:      regexp.MustCompile(`^\{"format":\d+,.*"conform":"`),
	jsonFile:     regexp.MustCompile(`^\{\s*"format": \d+,\s*"conform": "`),
	junitFile:    regexp.MustCompile(`<testsuites name="conform" `),
	markdownFile: regexp.MustCompile(`^## conform: `),
	HTMLFile:     regexp.MustCompile(` · conform</title>`),

	compareJSONFile:     regexp.MustCompile(`^\{\s*"format": \d+,\s*"exitCode": `),
	compareMarkdownFile: regexp.MustCompile(`^## conform: `),
	CompareHTMLFile:     regexp.MustCompile(` · conform</title>`),
}

const signatureBytes = 4 << 10

// SetAside renames the reports that conform left in a directory, so that they cannot speak for a run that then ends
// without any.
func SetAside(dir string) error {
	return setAside(dir, runFile, jsonFile, junitFile, markdownFile, HTMLFile)
}

// SetAsideComparison is SetAside for the files of a comparison.
func SetAsideComparison(dir string) error {
	return setAside(dir, compareJSONFile, compareMarkdownFile, CompareHTMLFile)
}

func setAside(dir string, names ...string) error {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if !IsOwnFile(path) {
			continue
		}
		if err := os.Rename(path, path+previousSuffix); err != nil {
			return err
		}
	}
	return nil
}

// IsOwnFile reports whether a file is a report or a saved run, under the name that conform gave it.
func IsOwnFile(path string) bool { return hasSignature(path, filepath.Base(path)) }

func hasSignature(path, name string) bool {
	signature, known := signatures[name]
	return known && signature.MatchString(opening(path, signatureBytes))
}

// opening returns the first bytes of a regular file, or nothing if there is none to read.
func opening(path string, size int) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, int64(size)))
	return string(data)
}

func noSavedRun(dir string) error {
	if hasSignature(filepath.Join(dir, runFile+previousSuffix), runFile) {
		return fmt.Errorf("%s holds no saved run: the last run there ended before it had a report, "+
			"and %s is from the run before", dir, runFile+previousSuffix)
	}
	return fmt.Errorf("%s holds no saved run (%s): name a directory that --out wrote", dir, runFile)
}
