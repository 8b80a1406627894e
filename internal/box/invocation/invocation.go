// Package invocation writes the container command that repeats a run of conform on a machine that has no sandbox.
package invocation

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"al.essio.dev/pkg/shellescape"
)

// published is the image of this version. A release sets it when it links the binary.
var published string

// localImage cannot be pulled, so a build that was never published runs no stranger's image.
const localImage = "localhost/mcpconform"

// Invocation is a run of conform. Its paths are absolute.
type Invocation struct {
	// Args follow the program's name.
	Args []string
	Dir  string
	// Paths are the other files and directories that the run reads or writes.
	Paths []string
	// Variables names those that it takes from the environment.
	Variables []string
	Terminal  bool
}

// Advice returns a few lines that end in the command.
func (i Invocation) Advice() string {
	advice := "Or run conform itself in a container. It has Node, Python and uv, and none of this machine's programs."
	if published == "" {
		advice += "\nBuild that image first, as docs/install.md says."
	}
	engine := "docker"
	if !isInstalled("docker") && isInstalled("podman") {
		engine = "podman"
	}
	home, _ := os.UserHomeDir() // with none, there is none to keep out of the container
	return advice + "\n\n  " + shellescape.QuoteCommand(i.command(host{engine, home, os.Getuid(), os.Getgid()}))
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

type host struct {
	engine, home string
	user, group  int
}

// ownVariables describe this machine, and the image has its own.
var ownVariables = []string{"HOME", "PATH", "TMPDIR"}

func (i Invocation) command(h host) []string {
	words := append([]string{h.engine, "run", "--rm"}, h.privileges()...)
	if i.Terminal {
		words = append(words, "-it")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(i.Variables))) {
		if !slices.Contains(ownVariables, name) {
			words = append(words, "-e", name)
		}
	}
	for _, path := range i.mounts(h.home) {
		words = append(words, mountFlag(path)...)
	}
	return slices.Concat(words, []string{"-w", i.Dir, cmp.Or(published, localImage)}, i.Args)
}

// privileges gives no capability to an ordinary user: the sandbox has its own, inside its user namespace.
// It only needs the engine not to forbid that namespace, its mounts, a new /proc, and tracing the server.
func (h host) privileges() []string {
	words := []string{"--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable"}
	switch {
	case h.user == 0:
		// Root maps every user into the sandbox, and writes reports in directories that are not its own.
		words = append(words, "--cap-add=SETUID", "--cap-add=SETGID", "--cap-add=SETFCAP", "--cap-add=DAC_OVERRIDE")
	case h.engine == "podman":
		words = append(words, "--userns=keep-id")
	default:
		words = append(words, fmt.Sprintf("--user=%d:%d", h.user, h.group))
	}
	if h.engine == "podman" && h.user != 0 {
		// Its seccomp profile allows all of that, and it applies AppArmor only for root.
		return append(words, "--security-opt=unmask=/proc/*")
	}
	// Docker's profile refuses pivot_root even with CAP_SYS_ADMIN.
	return append(words,
		"--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--security-opt=systempaths=unconfined")
}
