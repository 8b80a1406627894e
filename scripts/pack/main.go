// Command pack turns built binaries into the files of a release. scripts/release.sh runs it from the repository's root.
package main

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
)

const (
	packageName = "mcpconform"
	summary     = "Test what an MCP server does when the API behind it misbehaves"
)

//go:embed Dockerfile
var dockerfile []byte

// A platform has a name in each ecosystem. The binaries are static, and Go 1.26 needs macOS 12.
type platform struct {
	os, arch, nodeArch string
	wheelTags          []string
}

var platforms = []platform{
	{"linux", "amd64", "x64", []string{"manylinux_2_17_x86_64", "musllinux_1_1_x86_64"}},
	{"linux", "arm64", "arm64", []string{"manylinux_2_17_aarch64", "musllinux_1_1_aarch64"}},
	{"darwin", "amd64", "x64", []string{"macosx_12_0_x86_64"}},
	{"darwin", "arm64", "arm64", []string{"macosx_12_0_arm64"}},
}

func (p platform) String() string { return p.os + "-" + p.arch }

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

type release struct {
	// tag is as in v1.2.3-rc.1.
	tag             string
	license, readme file
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: pack VERSION BINARIES DIR, where BINARIES holds OS-ARCH/conform")
	}
	if err := pack(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal("pack: ", err)
	}
}

func pack(tag, binaries, dir string) error {
	license, licenseErr := os.ReadFile("LICENSE")
	readme, readmeErr := os.ReadFile("README.md")
	entries, listErr := os.ReadDir(binaries)
	if err := errors.Join(licenseErr, readmeErr, listErr); err != nil {
		return err
	}
	r := release{tag, file{"LICENSE", 0o644, license}, file{"README.md", 0o644, readme}}

	var built []platform
	var packages []file
	image := []file{{"image/Dockerfile", 0o644, dockerfile}}
	for _, p := range platforms {
		content, err := os.ReadFile(filepath.Join(binaries, p.String(), "conform"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		binary := file{"conform", 0o755, content}
		archive := tarball(fmt.Sprintf("conform_%s_%s_%s.tar.gz", tag, p.os, p.arch), "", binary, r.license, r.readme)
		built, packages = append(built, p), append(packages, archive, r.npmPlatform(p, binary), r.wheel(p, binary))
		if p.os == "linux" {
			image = append(image, file{"image/" + p.String() + "/conform", binary.mode, content})
		}
	}
	if len(built) == 0 || len(built) != len(entries) {
		return fmt.Errorf("the platforms must be among %v", platforms)
	}
	packages = append(packages, r.npmLauncher(built))
	return write(dir, append(append(packages, checksums(packages)), image...))
}

func checksums(files []file) file {
	var lines strings.Builder
	for _, f := range files {
		fmt.Fprintf(&lines, "%x  %s\n", sha256.Sum256(f.content), f.name)
	}
	return file{"checksums.txt", 0o644, []byte(lines.String())}
}

func write(dir string, files []file) error {
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, f.content, f.mode)); err != nil {
			return err
		}
	}
	return nil
}

// must is for writes to memory, which fail only by a bug.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
