package rig

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/history"
)

func (t *Target) boxSpec() box.Spec {
	server := t.Config.Server
	spec := box.Spec{Dir: server.Dir}
	if t.Capture == history.InContainer {
		return spec
	}
	spec.Home, _ = os.UserHomeDir() // without one there is nothing to link
	for _, word := range server.Command {
		if !filepath.IsAbs(word) {
			word, _ = filepath.Abs(filepath.Join(server.Dir, word)) // Stat rejects a failure
		}
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			if resolved, err := filepath.EvalSymlinks(word); err == nil {
				spec.Writable = append(spec.Writable, filepath.Dir(resolved))
			}
		}
	}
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
