package config

import (
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

// FileName is the config that is read when none is named.
const FileName = "conform.yaml"

// Load reads a config file, and takes ${VAR} from the environment.
func Load(path string) (*Config, error) { return reader{lookupEnv: os.LookupEnv}.load(path) }

// LoadWithoutServer skips the server section, so that its variables need not be set.
func LoadWithoutServer(path string) (*Config, error) {
	return reader{lookupEnv: os.LookupEnv, skipServer: true}.load(path)
}

// Parse reads the text of a config. Errors begin with name, and paths are relative to its directory.
func Parse(name string, data []byte, lookupEnv Lookup) (*Config, error) {
	return reader{lookupEnv: lookupEnv}.parse(name, data)
}

type reader struct {
	lookupEnv  Lookup
	skipServer bool
	// checks are the ids that levels may name. Without them, any id is taken.
	checks []string
}

func (r reader) load(path string) (*Config, error) {
	data, err := readFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return r.parse(path, data)
}

func (r reader) parse(name string, data []byte) (*Config, error) {
	root, err := openDocument(name, data, r.lookupEnv)
	if err != nil {
		return nil, err
	}
	config := Default()
	root.read(fields{
		"format": func(node) {},
		"server": func(n node) {
			if !r.skipServer {
				config.Server = n.server()
			}
		},
		"capture":      func(n node) { config.Capture = n.choice(CaptureModes()...) },
		"call_timeout": set(&config.CallTimeout, node.positiveDuration),
		"upstream":     set(&config.Upstream, node.upstream),
		"services":     set(&config.Services, node.services),
		"tools":        set(&config.Tools, node.tools),
		"scenarios":    config.readScenarios,
		"thresholds":   set(&config.Thresholds, node.thresholds),
		"levels":       func(n node) { config.Levels = n.levels(r.checks) },
	})
	if err := root.doc.err(); err != nil {
		return nil, err
	}
	config.Server.Variables = merge(nil, root.doc.variables.taken)
	return config, nil
}

// openDocument returns the root of a config or a scenario file, if it is in a format that this version reads.
func openDocument(name string, data []byte, lookupEnv Lookup) (node, error) {
	text, err := decodeText(name, data, maxFileBytes)
	if err != nil {
		return node{}, err
	}
	content, err := parseYAML(name, text)
	if err != nil {
		return node{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return node{}, err
	}
	doc := &document{name: name, dir: dir, variables: newVariables(lookupEnv)}
	root := node{Node: content, doc: doc, line: content.Line}

	// Check the format first, so that a newer file gets one clear error instead of many about unknown keys.
	for _, entry := range root.entries() {
		if entry.name == "format" && !entry.value.isNull() && between(1, math.MaxInt32)(entry.value) > Format {
			entry.value.fail("this conform reads format %d, not %s; install a newer one", Format, entry.value.Value)
			return node{}, doc.err()
		}
	}
	return root, nil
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

func (n node) levels(ids []string) map[string]string {
	levels := map[string]string{}
	for _, entry := range n.entries() {
		if ids != nil && !slices.Contains(ids, entry.name) {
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
