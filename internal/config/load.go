package config

import (
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

// FileName is the config that is read when none is named.
const FileName = "conform.yaml"

// Load reads a config file, and takes ${VAR} from the environment.
func Load(path string) (*Config, error) { return loadWith(path, os.LookupEnv) }

// loadWith reads a config file, and takes ${VAR} from lookupEnv.
func loadWith(path string, lookupEnv Lookup) (*Config, error) {
	data, err := readFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, lookupEnv)
}

// LoadWithoutServer passes over the server section, so that its variables need not be set.
func LoadWithoutServer(path string) (*Config, error) {
	data, err := readFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, data, os.LookupEnv, func(node) Server { return Server{} })
}

// Parse reads the text of a config. Errors begin with name, and paths are relative to its directory.
func Parse(name string, data []byte, lookupEnv Lookup) (*Config, error) {
	return parse(name, data, lookupEnv, node.server)
}

func parse(name string, data []byte, lookupEnv Lookup, readServer func(node) Server) (*Config, error) {
	text, err := decodeText(name, data, maxFileBytes)
	if err != nil {
		return nil, err
	}
	content, err := parseYAML(name, text)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	doc := &document{name: name, dir: dir, variables: newVariables(lookupEnv)}
	root := node{Node: content, doc: doc, line: content.Line}

	// The keys of another format would only be so many more errors.
	for _, entry := range root.entries() {
		if entry.name == "format" && !entry.value.isNull() && between(1, math.MaxInt32)(entry.value) > Format {
			entry.value.fail("this conform reads format %d, not %s; install a newer one", Format, entry.value.Value)
			return nil, doc.err()
		}
	}
	config := Default()
	root.read(fields{
		"format":       func(node) {},
		"server":       set(&config.Server, readServer),
		"capture":      func(n node) { config.Capture = n.choice(CaptureModes()...) },
		"call_timeout": set(&config.CallTimeout, node.positiveDuration),
		"upstream":     set(&config.Upstream, node.upstream),
		"tools":        set(&config.Tools, node.tools),
		"thresholds":   set(&config.Thresholds, node.thresholds),
		"levels":       set(&config.Levels, node.levels),
	})
	if err := doc.err(); err != nil {
		return nil, err
	}
	config.Server.Variables = merge(nil, doc.variables.taken)
	return config, nil
}

// CaptureModes lists the values of Config.Capture.
func CaptureModes() []string { return []string{"sandbox", "proxy", "env"} }

func (n node) thresholds() history.Thresholds {
	thresholds := history.DefaultThresholds()
	n.read(fields{
		"max_attempts":    set(&thresholds.MaxAttempts, between(1, math.MaxInt32)),
		"attempt_window":  set(&thresholds.AttemptWindow, node.positiveDuration),
		"tolerance":       set(&thresholds.Tolerance, node.duration),
		"min_gap":         set(&thresholds.MinGap, node.duration),
		"progress_after":  set(&thresholds.ProgressAfter, node.positiveDuration),
		"max_error_bytes": set(&thresholds.MaxErrorBytes, between(1, math.MaxInt32)),
	})
	return thresholds
}

func (n node) levels() map[string]string {
	var ids []string
	for _, known := range check.All() {
		ids = append(ids, known.ID)
	}
	levels := map[string]string{}
	for _, entry := range n.entries() {
		if !slices.Contains(ids, entry.name) {
			entry.value.fail("unknown check; did you mean %q? `conform checks` lists them", Nearest(entry.name, ids))
		}
		// A YAML 1.1 tool that rewrites the file turns off into false.
		if entry.value.ShortTag() == "!!bool" && !entry.value.boolean() {
			levels[entry.name] = "off"
			continue
		}
		levels[entry.name] = entry.value.choice("fail", "warn", "off")
	}
	return levels
}
