package main

import (
	_ "embed"
	"encoding/json"
	"os"
	"strings"
)

//go:embed launcher.sh
var launcher []byte

type manifest struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	License     string `json:"license"`
	// Repository must be the one whose workflow publishes, or npm refuses the package's provenance.
	Repository           string            `json:"repository,omitempty"`
	Bin                  map[string]string `json:"bin,omitempty"`
	OptionalDependencies map[string]string `json:"optionalDependencies,omitempty"`
	OS                   []string          `json:"os,omitempty"`
	CPU                  []string          `json:"cpu,omitempty"`
}

func (p platform) npmName() string { return packageName + "-" + p.os + "-" + p.nodeArch }

func (r release) npmVersion() string { return strings.TrimPrefix(r.tag, "v") }

// npmLauncher depends on every platform's package, and npm installs the one that fits.
func (r release) npmLauncher(built []platform) file {
	optional := map[string]string{}
	for _, p := range built {
		optional[p.npmName()] = r.npmVersion()
	}
	m := manifest{Name: packageName, Bin: map[string]string{"conform": "conform"}, OptionalDependencies: optional}
	return r.npmPackage(m, file{"conform", 0o755, launcher}, r.readme)
}

func (r release) npmPlatform(p platform, binary file) file {
	return r.npmPackage(manifest{Name: p.npmName(), OS: []string{p.os}, CPU: []string{p.nodeArch}}, binary)
}

func (r release) npmPackage(m manifest, files ...file) file {
	m.Version, m.Description, m.License = r.npmVersion(), summary, "MIT"
	if repository := os.Getenv("GITHUB_REPOSITORY"); repository != "" {
		m.Repository = "git+https://github.com/" + repository + ".git"
	}
	text, err := json.MarshalIndent(m, "", "  ")
	must(err)
	return tarball(m.Name+"-"+m.Version+".tgz", "package/", append(files, file{"package.json", 0o644, text}, r.license)...)
}
