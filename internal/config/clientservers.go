package config

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// ClientServer is a server that an MCP client's JSON file lists.
type ClientServer struct {
	Name string
	// Started says that the entry has a command, so that conform starts the server and can capture its traffic.
	Started bool
}

// ClientServers lists the servers of an MCP client's JSON file, sorted by name.
func ClientServers(path string) ([]ClientServer, error) {
	text, err := ReadText(path, maxClientFileBytes)
	if err != nil {
		return nil, err
	}
	content, err := parseJSON(path, text)
	if err != nil {
		return nil, err
	}
	doc := &document{name: path}
	entries := node{Node: content, doc: doc, line: content.Line}.clientServers()
	var servers []ClientServer
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		server := ClientServer{Name: name}
		if entries[name].Kind == yaml.MappingNode {
			for _, entry := range entries[name].entries() {
				server.Started = server.Started || entry.name == "command" && !entry.value.isNull()
			}
		}
		servers = append(servers, server)
	}
	if err := doc.err(); err != nil {
		return nil, err
	}
	if len(servers) == 0 {
		return nil, fmt.Errorf(`%s: expected an object with a server under "mcpServers" or "servers"`, path)
	}
	return servers, nil
}
