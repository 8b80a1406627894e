package config

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// Sources are the places that can describe a server. Later ones override earlier ones.
type Sources struct {
	// File is the config. If it is empty, ./conform.yaml is read if there is one, unless NoFile is set.
	File   string
	NoFile bool
	// ClientFile is the JSON of an MCP client, and ServerName picks one of its servers.
	ClientFile, ServerName string
	EnvFile                string
	// Given holds what flags say: Command, URL, Image, Env, Headers and Protocol.
	Given Server
	// ScenarioFiles add their scenarios to those of the config.
	ScenarioFiles []string
	// Scenarios, which must be valid, come after those.
	Scenarios []history.Scenario
	// Checks are the ids that the config's levels may name.
	Checks []string
	// SkipServer skips the config's server section, so that its variables need not be set.
	SkipServer bool
}

// Load merges the sources. In the files, ${VAR} is looked up in Given.Env, then EnvFile, then lookupEnv.
func (s Sources) Load(lookupEnv Lookup) (*Config, error) {
	given := s.Given
	if s.EnvFile != "" {
		file, err := loadEnvFile(s.EnvFile, layer(given.Env, lookupEnv))
		if err != nil {
			return nil, err
		}
		given.Env, given.Variables = merge(file.Env, given.Env), file.Variables
	}
	lookupEnv = layer(given.Env, lookupEnv)

	config, err := s.loadFile(lookupEnv)
	if err != nil {
		return nil, err
	}
	for _, path := range s.ScenarioFiles {
		if err := config.addScenarioFile(path, lookupEnv); err != nil {
			return nil, err
		}
	}
	config.Scenarios = append(config.Scenarios, s.Scenarios...)
	if s.SkipServer {
		return config, nil
	}
	if err := config.checkUsers(); err != nil {
		return nil, err
	}
	server := &config.Server
	if s.ClientFile != "" {
		client, err := loadClientFile(s.ClientFile, s.ServerName, given, lookupEnv)
		if err != nil {
			return nil, err
		}
		server.Command, server.URL, server.Image = client.Command, client.URL, ""
		server.Dir, server.dirImplied = client.Dir, client.dirImplied
		server.addValues(client)
	}
	server.addValues(given)
	server.redirect(given)
	return config, nil
}

func (s Sources) loadFile(lookupEnv Lookup) (*Config, error) {
	files := reader{lookupEnv: lookupEnv, skipServer: s.SkipServer, checks: s.Checks}
	if s.File != "" {
		return files.load(s.File)
	}
	if s.NoFile {
		return Default(), nil
	}
	path, err := Find()
	if path == "" {
		return Default(), err
	}
	return files.load(path)
}

// Find returns the name of the config in the current directory, or "" if there is none.
func Find() (string, error) {
	if _, err := os.Lstat(FileName); !errors.Is(err, fs.ErrNotExist) {
		return FileName, nil
	}
	if _, err := os.Stat("conform.yml"); err == nil {
		return "", errors.New("conform.yml is not read by default; rename it to conform.yaml, or pass --config conform.yml")
	}
	return "", nil
}

func (s *Server) addValues(over Server) {
	maps.DeleteFunc(s.Headers, func(name, _ string) bool { return hasFolded(over.Headers, name) })
	s.Headers = merge(s.Headers, over.Headers)
	s.Env = merge(s.Env, over.Env)
	s.Variables = merge(s.Variables, over.Variables)
}

// redirect applies the command, image and URL from flags, and drops settings from files that described a different
// server.
func (s *Server) redirect(given Server) {
	launches := len(s.Command) > 0 || s.Image != ""
	relaunches := len(given.Command) > 0 || given.Image != ""
	if given.Image != "" {
		if s.Image == "" {
			s.Command, s.Dir = nil, ""
		}
		s.Image = given.Image
	}
	if len(given.Command) > 0 {
		// A command from the command line runs in the current directory, unless a file sets server.dir.
		s.Command = given.Command
		if s.dirImplied {
			s.Dir = ""
		}
	}
	switch {
	case given.URL == "" && relaunches && !launches && !strings.Contains(s.URL, "${port}"):
		s.URL = "" // it belonged to a server that was already running
	case given.URL != "" && !relaunches && s.URL == "" && !strings.Contains(given.URL, "${port}"):
		s.Command, s.Image, s.Dir = nil, "", "" // they belonged to a stdio server
	}
	if given.URL != "" {
		s.URL = given.URL
	}
	if given.Protocol != "" {
		s.Protocol = given.Protocol
	}
}
