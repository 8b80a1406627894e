package box

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// An overlay copies a file into memory when the server first changes it. This file makes the copies that the kernel
// will not make for a user without privileges.

// Every start of the server pays for the copies that are made ahead, so they are bounded.
const (
	maxCopiedBytes = 16 << 20
	maxExamined    = 2000
)

// copyAhead gives the sandbox its own copy of a host file, and reports whether it did.
func (b *rootBuilder) copyAhead(path string, info fs.FileInfo) bool {
	if b.copied+info.Size() > maxCopiedBytes || os.MkdirAll(newRoot+filepath.Dir(path), 0o755) != nil {
		return false
	}
	b.copied += info.Size()
	return copyFile(hostRoot+path, newRoot+path, info) == nil
}

func copyFile(from, to string, info fs.FileInfo) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	err = errors.Join(err, target.Chmod(info.Mode().Perm()|0o600), target.Close())
	if err = errors.Join(err, os.Chtimes(to, info.ModTime(), info.ModTime())); err != nil {
		_ = os.Remove(to) // half a file must not stand for the whole
	}
	return err
}

// dependencyDirs are large, and a server has no reason to change them.
var dependencyDirs = []string{".git", "node_modules", "site-packages", "__pycache__"}

// seedShared copies what the user may write beneath the working directory though it has another owner or group. Only
// the user's own ids exist in the sandbox, and the overlay refuses to copy the rest (EOVERFLOW).
func (b *rootBuilder) seedShared() error {
	user, group := uint32(os.Geteuid()), uint32(os.Getegid())
	if user == 0 {
		return nil // root has every id
	}
	examined := 0
	for queue := []string{b.workingDir}; len(queue) > 0 && examined < maxExamined; queue = queue[1:] {
		entries, _ := os.ReadDir(hostRoot + queue[0]) // what the user cannot list stays as it is
		for _, entry := range entries[:min(len(entries), maxExamined-examined)] {
			examined++
			path := filepath.Join(queue[0], entry.Name())
			info, err := entry.Info()
			if err != nil || b.hides(path) || slices.Contains(systemDirs, path) {
				continue
			}
			if info.IsDir() && !slices.Contains(dependencyDirs, entry.Name()) {
				queue = append(queue, path)
			}
			owner := info.Sys().(*syscall.Stat_t)
			switch {
			case owner.Uid == user && owner.Gid == group, unix.Access(hostRoot+path, unix.W_OK) != nil:
			case info.IsDir():
				if err := os.MkdirAll(newRoot+path, 0o755); err != nil {
					return err
				}
			case info.Mode().IsRegular() && !exists(newRoot+path):
				b.copyAhead(path, info)
			}
		}
	}
	return nil
}

// errNotHandled leaves a rename to the kernel.
var errNotHandled = errors.New("not handled")

// renameDirectory renames a directory for the server. The overlay cannot rename one that came from the host (EXDEV),
// nor most others before Linux 6.6, whose tmpfs keeps no user attributes. So it is copied and removed, as mv does.
func renameDirectory(from, to string) error {
	if info, err := os.Lstat(from); err != nil || !info.IsDir() {
		return errNotHandled
	}
	if err := unix.Rename(from, to); !errors.Is(err, unix.EXDEV) {
		return err
	}
	// Links are resolved before the paths are cleaned, since /proc/1/cwd/.. is not /proc/1.
	parent, name := filepath.Split(strings.TrimRight(to, "/"))
	from, to = resolved(from), filepath.Join(resolved(parent), name)
	if isWithin(to, from) {
		return unix.EINVAL
	}
	if taken, err := os.ReadDir(to); len(taken) > 0 {
		return unix.ENOTEMPTY
	} else if err != nil && exists(to) {
		return err
	}
	if err := copyTree(from, to); err != nil {
		return errors.Join(err, os.RemoveAll(to))
	}
	_ = os.RemoveAll(from) // only a mount point can remain, and the new name is complete
	return nil
}

func copyTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		target := to + path[len(from):]
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return errors.Join(os.MkdirAll(target, 0o700), os.Chmod(target, info.Mode().Perm()|0o700))
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(path)
			return errors.Join(err, os.Symlink(link, target))
		case entry.Type().IsRegular():
			return copyFile(path, target, info)
		}
		return nil // a socket or FIFO of the host is dead in the sandbox anyway
	})
}
