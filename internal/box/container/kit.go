package container

import (
	"debug/elf"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/box"
)

// kitMount is where a container sees the kit.
const kitMount = "/.conform"

// resolverFiles are mounted over those in /etc.
var resolverFiles = map[string]string{"resolv.conf": box.ResolvConf, "hosts": box.Hosts}

// kit is a directory that is mounted into each container. It holds the agent, the libraries that it needs, and its
// sockets. Any user in the container can read it. On the host, its parent directory keeps other users out.
type kit struct {
	dir        string
	entrypoint []string
}

func packKit(runDir string) (kit, error) {
	k := kit{dir: filepath.Join(runDir, "kit"), entrypoint: []string{kitMount + "/agent"}}
	self, err := os.Executable()
	if err != nil {
		return k, err
	}
	if err := errors.Join(os.Mkdir(k.dir, 0o755), os.Chmod(k.dir, 0o755), k.copy("agent", self)); err != nil {
		return k, err
	}
	for name, content := range resolverFiles {
		if err := k.write(name, strings.NewReader(content)); err != nil {
			return k, err
		}
	}

	// With a C compiler at hand, Go links the executable against this host's libc, which the image may not have.
	loader, err := loaderOf(self)
	if loader == "" {
		return k, err
	}
	k.entrypoint = []string{kitMount + "/loader", "--library-path", kitMount, kitMount + "/agent"}
	listing, err := exec.Command(loader, "--list", self).Output()
	if err != nil {
		return k, err
	}
	for _, library := range listedLibrary.FindAllStringSubmatch(string(listing), -1) {
		if err := k.copy(filepath.Base(library[1]), library[2]); err != nil {
			return k, err
		}
	}
	return k, k.copy("loader", loader)
}

// listedLibrary matches a line of what the loaders of glibc and musl print for --list.
var listedLibrary = regexp.MustCompile(`(?m)^\s*(\S+) => (/.*) \(0x[0-9a-f]+\)$`)

// loaderOf returns the dynamic loader of an executable, or "" if it is static.
func loaderOf(executable string) (string, error) {
	file, err := elf.Open(executable)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			path, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(path), "\x00"), err
		}
	}
	return "", nil
}

func (k kit) copy(name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return k.write(name, file)
}

// write sets the mode explicitly, so that the umask cannot make the file unreadable in the container.
func (k kit) write(name string, content io.Reader) error {
	file, err := os.Create(filepath.Join(k.dir, name))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(0o755), file.Close())
}
