package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// loadClientFile reads one server from the "mcpServers" or "servers" JSON of an MCP client. The name may be empty if
// there is only one. Variables and headers that given overrides are skipped, because they may hold an ${input:...}
// prompt that conform cannot answer.
func loadClientFile(path, name string, given Server, lookupEnv Lookup) (Server, error) {
	data, err := readFile(path, maxClientFileBytes)
	if err != nil {
		return Server{}, err
	}
	return parseClientFile(path, data, name, given, lookupEnv)
}

func parseClientFile(path string, data []byte, name string, given Server, lookupEnv Lookup) (Server, error) {
	text, err := decodeText(path, data, maxClientFileBytes)
	if err != nil {
		return Server{}, err
	}
	content, err := parseJSON(path, text)
	if err != nil {
		return Server{}, err
	}
	workspace, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Server{}, err
	}
	if base := filepath.Base(workspace); base == ".vscode" || base == ".cursor" {
		workspace = filepath.Dir(workspace)
	}
	home, _ := os.UserHomeDir()
	editor := map[string]string{"workspaceFolder": workspace, "userHome": home, "pathSeparator": "/"}
	doc := &document{name: path, dir: workspace, variables: newVariables(layer(editor, lookupEnv))}

	servers := node{Node: content, doc: doc, line: content.Line}.clientServers()
	if err := doc.err(); err != nil {
		return Server{}, err
	}
	chosen, err := chooseServer(servers, name)
	if err != nil {
		return Server{}, problem{file: path, message: err.Error()}
	}
	server := chosen.clientServer(given)
	for name := range editor {
		delete(doc.variables.taken, name)
	}
	server.Variables = merge(server.Variables, doc.variables.taken)
	return server, doc.err()
}

func (n node) clientServers() map[string]node {
	servers := map[string]node{}
	if n.Kind != yaml.MappingNode {
		return servers
	}
	for _, section := range n.entries() {
		switch section.name {
		case "mcpServers", "servers":
			for _, server := range section.value.entries() {
				servers[server.name] = server.value
			}
		case "mcp":
			maps.Copy(servers, section.value.clientServers())
		}
	}
	return servers
}

func chooseServer(servers map[string]node, name string) (node, error) {
	names := slices.Sorted(maps.Keys(servers))
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	server, found := servers[name]
	switch {
	case found:
		return server, nil
	case len(names) == 0:
		return node{}, errors.New(`expected an object with a server under "mcpServers" or "servers"`)
	case name == "":
		return node{}, fmt.Errorf("choose a server with --server; there are %q", names)
	}
	return node{}, fmt.Errorf("no server is named %q; did you mean %q? There are %q", name, Nearest(name, names), names)
}

// clientServer ignores unknown keys, since each client adds its own.
func (n node) clientServer(given Server) Server {
	var server, fromFile Server
	var command, args *node
	for _, entry := range n.entries() {
		value := entry.value
		if value.isNull() {
			continue
		}
		switch entry.name {
		case "command":
			command = &value
		case "args":
			args = &value
		case "cwd":
			server.Dir = value.existingPath(true)
		case "env":
			server.Env = pairs(CheckVariable)(value.without(given.Env))
		case "envFile":
			fromFile = value.envFile()
		case "url", "serverUrl", "httpUrl":
			server.URL = checked(CheckURL)(value)
		case "headers":
			server.Headers = pairs(CheckHeader)(value.without(given.Headers))
		case "type":
			if value.Value == "sse" {
				value.fail("the older SSE transport is not supported; use stdio or Streamable HTTP")
			}
		}
	}
	server.Env, server.Variables = merge(fromFile.Env, server.Env), fromFile.Variables
	if command == nil {
		if server.URL == "" && len(n.doc.problems) == 0 {
			n.fail(`has neither "command" nor "url"`)
		}
		return server
	}
	if server.Dir == "" {
		server.Dir, server.dirImplied = n.doc.dir, true
	}
	// Most clients take "command" as one program, spaces and all. Some split it if there are no "args".
	if _, err := os.Stat(absolute(server.Dir, command.Value)); args == nil && (err != nil || command.Value == "") {
		server.Command = command.command(server.Dir)
	} else {
		setList(&server.Command, node.text)(*command)
	}
	if args != nil {
		setList(&server.Command, node.text)(*args)
		if args.Kind != yaml.SequenceNode {
			args.fail("expected a list, one argument an item")
		}
	}
	if len(n.doc.problems) == 0 && (len(server.Command) == 0 || server.Command[0] == "") {
		command.fail("names no program")
	}
	return server
}

func (n node) envFile() Server {
	before := len(n.doc.problems)
	path := n.existingPath(false)
	if len(n.doc.problems) > before {
		return Server{}
	}
	file, err := loadEnvFile(path, n.doc.variables.lookup)
	if err != nil {
		n.fail("%v", err)
	}
	return file
}

// without drops the entries of a mapping that have one of the names, in any case.
func (n node) without(names map[string]string) node {
	if n.Kind != yaml.MappingNode {
		return n
	}
	kept := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(n.Content, 2) {
		if !hasFolded(names, pair[0].Value) {
			kept.Content = append(kept.Content, pair...)
		}
	}
	n.Node = kept
	return n
}

func hasFolded(values map[string]string, name string) bool {
	for key := range values {
		if strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}

// merge returns the entries of both maps, or nil if there are none. Where both have a key, over wins.
func merge(under, over map[string]string) map[string]string {
	if len(under)+len(over) == 0 {
		return nil
	}
	merged := make(map[string]string, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
