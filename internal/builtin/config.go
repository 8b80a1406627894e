// Package builtin runs the reference and its variants as servers under test. Any program that imports it, whether
// conform or a test binary, turns into such a server when it is started with the environment from [Config].
package builtin

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/testkit/flawed"
	"github.com/mcpconform/conform/reference"
)

//go:embed conform.yaml
var description []byte

// Config returns the config that tests a variant: "reference", "naive", or a name from package flawed.
func Config(variant string, overHTTP bool) (*config.Config, error) {
	if err := flawed.Check(variant); err != nil {
		return nil, err
	}
	variables, err := Variables(variant)
	if err != nil {
		return nil, err
	}
	c, err := config.Parse(config.FileName, description, func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	})
	if err != nil {
		return nil, err
	}
	// The init of testcontainers reads every process in /proc unless HOST_PROC points elsewhere. That would double the
	// time that each instance takes to start.
	c.Server.Env["HOST_PROC"] = os.DevNull
	// Go would otherwise collect garbage every two minutes of the server's time, which is five times in each trial.
	c.Server.Env["GOGC"], c.Server.Env["GOMEMLIMIT"], c.Server.Env["GOMAXPROCS"] = "off", "64MiB", "1"
	if overHTTP {
		c.Server.URL = "http://127.0.0.1:${port}" + endpoint
		c.Server.Env[envListen] = "127.0.0.1:${port}"
		c.Server.Env["MEDIA_ISSUER"] = "${upstream.url}/issuer"
		c.Server.Users = []map[string]string{
			{reference.KeyHeader: "dummy-key-of-first-caller"},
			{reference.KeyHeader: "dummy-key-of-second-caller"},
		}
	}
	return c, nil
}

// Variables returns the values that conform.yaml in this directory needs, to test a variant.
func Variables(variant string) (map[string]string, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, to start the reference: %w", err)
	}
	return map[string]string{
		"EXECUTABLE": executable, "VARIANT": variant,
		// This is the file that the mock serves at a signed URL.
		"RESULT_SHA256": fmt.Sprintf("%x", sha256.Sum256(sample.File("sample.txt"))),
	}, nil
}
