package rig

import (
	"os"
	"strings"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/history"
)

func (t *Target) boxSpec() box.Spec {
	server := t.Config.Server
	if t.Capture == history.InContainer {
		return box.Spec{Dir: server.Dir}
	}
	spec := box.SpecFor(server.Dir, server.Command, t.Inherited, server.Env)
	spec.Offered = append(spec.Offered, server.Home...)
	return spec
}

// allowed are the caller's variables that a server inherits: what finds its toolchain, and no credentials.
var allowed = strings.Fields(`PATH LANG LC_ALL TZ USER LOGNAME SHELL LD_LIBRARY_PATH
	NODE_PATH NVM_DIR VOLTA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR PYTHONPATH PYTHONHOME PYENV_ROOT PYENV_VERSION
	VIRTUAL_ENV CONDA_PREFIX GOROOT JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT DENO_DIR BUN_INSTALL`)

// CallerEnvironment returns the part of this process's environment that a server may see.
func CallerEnvironment() map[string]string {
	env := map[string]string{}
	for _, name := range allowed {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return env
}

// SandboxLimit returns a sentence, after a space, that names the sandbox as the likely cause of what a failing server
// printed. It is empty if the sandbox is not to blame.
func (t *Target) SandboxLimit(printed string) string {
	if t == nil || t.Capture != history.InSandbox {
		return ""
	}
	if limit := t.boxSpec().Limit(printed); limit != "" {
		return " " + limit
	}
	return ""
}
