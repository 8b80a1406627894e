// Package localpath checks a path that a model supplied. A server's working directory is not the user's,
// so a relative path has no meaning, and guessing could send the wrong file.
package localpath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpconform/conform/reference/fault"
)

// Resolve accepts an absolute path, "~" or "~/...", with any space around it, and returns the absolute path.
// It does no I/O.
func Resolve(path string) (string, error) {
	path = strings.TrimSpace(path)
	switch {
	case strings.ContainsRune(path, 0):
		return "", refuse("The path holds a NUL character.")
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", refuse("This server has no home directory for ~ to stand for.")
		}
		return home + path[1:], nil
	case filepath.IsAbs(path):
		return path, nil
	case strings.HasPrefix(strings.ToLower(path), "file:"):
		return "", refuse(fmt.Sprintf("%.200q is a URI, not a path.", path))
	default:
		return "", refuse(fmt.Sprintf("%.200q is a relative path, and this server does not share the user's working directory.", path))
	}
}

// Open resolves the path and opens the regular file that it names.
func Open(path string) (*os.File, error) {
	path, err := Resolve(path)
	if err != nil {
		return nil, err
	}
	// Look first, since opening a named pipe would block.
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, unusable(fault.InvalidArguments, path, "is not a regular file", nil)
	}
	file, err := os.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, unusable(fault.NotFound, path, "does not exist", err)
	case err != nil:
		return nil, unusable(fault.InvalidArguments, path, "cannot be read", err)
	}
	return file, nil
}

func refuse(problem string) error {
	return &fault.Error{
		Code: fault.InvalidPathFormat, Message: problem,
		Advice: "Give an absolute path, such as /home/me/clip.mp4 or ~/clip.mp4. If you do not know it, ask the user.",
	}
}

func unusable(code fault.Code, path, problem string, cause error) error {
	return &fault.Error{
		Code: code, Cause: cause,
		Message: fmt.Sprintf("%.200q %s.", path, problem), Advice: "Ask the user for the file's absolute path.",
	}
}
