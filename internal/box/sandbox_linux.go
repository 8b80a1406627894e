package box

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Sandbox launches a box in new user, network, mount, PID and IPC namespaces. It has only loopback, and sees the
// host's files through a private overlay.
func Sandbox(context.Context) (Agent, error) { return sandboxAs(os.Geteuid(), os.Getegid()) }

// SandboxWithoutRoot is [Sandbox] for a program that refuses to run as root, as PostgreSQL does. If conform runs as
// root, the program runs as nobody, and root's files appear to be its own.
func SandboxWithoutRoot(ctx context.Context) (Agent, error) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return Sandbox(ctx)
	}
	return sandboxAs(nobody, nobody)
}

func sandboxAs(user, group int) (Agent, error) {
	attributes := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
	}
	if user == 0 {
		attributes.UidMappings, attributes.GidMappings = everyID("/proc/self/uid_map"), everyID("/proc/self/gid_map")
	} else {
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: group, HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE,
			unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_CHOWN, unix.CAP_FOWNER, unix.CAP_SYS_PTRACE,
		}
	}
	agent, err := spawn(modeSandbox, attributes)
	if err != nil {
		return Agent{}, sandboxError(fmt.Errorf("making namespaces: %w", err))
	}
	return agent, nil
}

// everyID maps each id that exists here to itself, so that root can use other users' files as it does outside.
func everyID(mapFile string) []syscall.SysProcIDMap {
	var maps []syscall.SysProcIDMap
	text, _ := os.ReadFile(mapFile) // without it the kernel has no user namespaces, which spawn reports
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			maps = append(maps, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return maps
}

func sandboxAdvice() string {
	for _, known := range []struct{ setting, bad, good string }{
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"user.max_user_namespaces", "0", "15000"},
	} {
		value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(known.setting, ".", "/")) // most kernels lack some
		if strings.TrimSpace(string(value)) == known.bad {
			return fmt.Sprintf("This host restricts user namespaces. To allow them: sudo sysctl -w %s=%s", known.setting, known.good)
		}
	}
	return "It needs Linux 5.12 or later with user namespaces. A container needs the options of the command below."
}

// enterSandbox prepares the namespaces and returns the scratch directory. That lies in the working directory,
// since a server that confines itself to some directory usually allows that one.
func enterSandbox(spec Spec) (scratch string, err error) {
	if err := raiseLoopback(); err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(spec.Dir)
	if err != nil {
		return "", fmt.Errorf("the server's working directory: %w", err)
	}
	scratch = filepath.Join(dir, ".conform-scratch")
	writable := append([]string{scratch, spec.Home, "/tmp", "/var/tmp"}, spec.Writable...)
	if err := buildRoot(writable, dir, spec.hidden()...); err != nil {
		return "", err
	}
	return scratch, os.MkdirAll(scratch, 0o700)
}
