package box

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// While the root is built, the host's tree is at hostRoot and the sandbox's at newRoot.
const (
	hostRoot = "/host"
	newRoot  = "/new"
	layers   = "/layers"
	// scratchSize bounds all that one instance can write.
	scratchSize = "size=1g"
)

// resolverFiles replace the host's.
var resolverFiles = map[string]string{
	"/etc/resolv.conf":   ResolvConf,
	"/etc/hosts":         Hosts,
	"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}

// buildRoot replaces the root with a copy-on-write view of the host's. Writes go to memory. A socket or FIFO seen
// through an overlay is disconnected, so the server cannot reach the host's daemons.
func buildRoot(writable []string, workingDir string, hidden ...string) error {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return err
	}
	b := rootBuilder{workingDir: workingDir, hidden: hidden}
	for _, mount := range mounts {
		b.mountPoints = append(b.mountPoints, mount.Mountpoint)
	}
	owned := []string{workingDir}
	for _, dir := range writable {
		if target, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(target) {
			owned = append(owned, target)
		}
	}
	for _, path := range b.hidden {
		owned = append(owned, filepath.Dir(path))
	}
	for _, step := range []func() error{
		stage,
		func() error { return seed(owned) },
		b.seedShared,
		mountSystem,
		func() error { return b.mirrorEntries("/") },
		func() error { return pivot(newRoot, ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		func() error { return os.Chdir("/") },
	} {
		if err := step(); err != nil {
			return fmt.Errorf("building its file system: %w", err)
		}
	}
	return nil
}

// stage makes an empty tmpfs the root. It is mounted on /tmp first, and pivoting uncovers the host's /tmp again.
func stage() error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := mount("tmpfs", "/tmp", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, scratchSize); err != nil {
		return err
	}
	if err := os.Mkdir("/tmp"+hostRoot, 0o755); err != nil {
		return err
	}
	if err := pivot("/tmp", "."+hostRoot); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(layers, 0o755), os.Mkdir(newRoot, 0o755)); err != nil {
		return err
	}
	return mount(newRoot, newRoot, "", unix.MS_BIND, "")
}

// seed creates the files and directories that override the host's. Directories made here belong to the user. Without
// them the user could not write below a directory of root's, because the overlay cannot copy up a directory whose owner
// is not mapped.
func seed(dirs []string) error {
	for _, dir := range append(dirs, "/etc") {
		if err := os.MkdirAll(newRoot+dir, 0o755); err != nil {
			return err
		}
	}
	for path, content := range resolverFiles {
		if err := os.WriteFile(newRoot+path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

var systemDirs = []string{"/proc", "/sys", "/dev"}

func mountSystem() error {
	for _, dir := range append(systemDirs, "/dev/shm", "/dev/pts") {
		if err := os.MkdirAll(newRoot+dir, 0o755); err != nil {
			return err
		}
	}
	err := errors.Join(
		mount("proc", newRoot+"/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		bindReadOnly("/sys"),
		os.Symlink("/proc/self/fd", newRoot+"/dev/fd"),
		os.Symlink("pts/ptmx", newRoot+"/dev/ptmx"),
	)
	// These terminals are the sandbox's own. Few servers need one, so a kernel without them is no reason to stop.
	_ = mount("devpts", newRoot+"/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		err = errors.Join(err, os.Symlink("/proc/self/fd/"+strconv.Itoa(fd), newRoot+"/dev/"+name))
	}
	for _, device := range []string{"null", "zero", "full", "random", "urandom"} {
		err = errors.Join(err, bindFile("/dev/"+device))
	}
	return err
}

type rootBuilder struct {
	mountPoints []string
	workingDir  string
	// hidden are the paths that are left out.
	hidden   []string
	overlays int
	// copied counts the bytes of the files that were copied ahead.
	copied int64
}

func (b *rootBuilder) hides(path string) bool { return slices.Contains(b.hidden, path) }

// mirror makes a host directory visible in the sandbox. The kernel refuses an overlay on a directory with mounts below
// it, so such a directory is mirrored entry by entry.
func (b *rootBuilder) mirror(dir string) error {
	if err := os.MkdirAll(newRoot+dir, 0o755); err != nil {
		return err
	}
	if slices.ContainsFunc(b.mountPoints, func(point string) bool { return strings.HasPrefix(point, dir+"/") }) {
		return b.mirrorEntries(dir)
	}
	err := b.overlay(dir)
	if isWithin(b.workingDir, dir) || dir == "/usr" || dir == "/etc" {
		return err
	}
	return nil // what cannot be overlaid, such as an EFI partition, stays empty
}

func (b *rootBuilder) mirrorEntries(dir string) error {
	entries, _ := os.ReadDir(hostRoot + dir) // what the user cannot list stays empty
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var err error
		switch {
		case b.hides(path) || slices.Contains(systemDirs, path):
		case entry.IsDir():
			err = b.mirror(path)
		case exists(newRoot + path): // it was seeded
		case entry.Type() == fs.ModeSymlink:
			var target string
			if target, err = os.Readlink(hostRoot + path); err == nil {
				err = os.Symlink(target, newRoot+path)
			}
		default:
			err = b.mirrorFile(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // the entry may have been deleted meanwhile
			return err
		}
	}
	return nil
}

// mirrorFile shows a file that no overlay covers. It is read-only, unless it is copied.
func (b *rootBuilder) mirrorFile(path string) error {
	info, err := os.Stat(hostRoot + path) // a socket mounted over a file is listed as a file, so ask again
	if err != nil || !info.Mode().IsRegular() || isWithin(path, b.workingDir) && b.copyAhead(path, info) {
		return nil
	}
	return bindFile(path)
}

var overlayEscapes = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `:`, `\:`)

// overlay uses what was seeded at dir as the upper layer.
func (b *rootBuilder) overlay(dir string) error {
	b.overlays++
	work := layers + "/" + strconv.Itoa(b.overlays)
	upper := work + "-upper"
	err := errors.Join(copyTree(newRoot+dir, upper), os.Mkdir(work, 0o755))
	for _, path := range b.hidden {
		// A character device with the number 0 is a whiteout: the overlay shows nothing under that name.
		if whiteout := upper + strings.TrimPrefix(path, dir); isWithin(path, dir) && !exists(whiteout) {
			err = errors.Join(err, os.NewSyscallError("hiding "+path, unix.Mknod(whiteout, unix.S_IFCHR, 0)))
		}
	}
	if err != nil {
		return err
	}
	options := "userxattr,lowerdir=" + overlayEscapes.Replace(hostRoot+dir) + ",upperdir=" + upper + ",workdir=" + work
	return mount("overlay", newRoot+dir, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
}

func bindFile(path string) error {
	if err := os.WriteFile(newRoot+path, nil, 0o644); err != nil {
		return err
	}
	return bindReadOnly(path)
}

func bindReadOnly(path string) error {
	if err := mount(hostRoot+path, newRoot+path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return os.NewSyscallError("mount_setattr "+path, unix.MountSetattr(unix.AT_FDCWD, newRoot+path, unix.AT_RECURSIVE, readOnly))
}

func mount(source, target, kind string, flags uintptr, options string) error {
	return os.NewSyscallError("mount "+strings.TrimPrefix(target, newRoot), unix.Mount(source, target, kind, flags, options))
}

func pivot(root, putOld string) error {
	if err := os.Chdir(root); err != nil {
		return err
	}
	return os.NewSyscallError("pivot_root", unix.PivotRoot(".", putOld))
}
