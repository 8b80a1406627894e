package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxFileBytes limits conform.yaml and a .env file.
	maxFileBytes = 4 << 20
	// maxClientFileBytes limits the JSON of an MCP client, which may keep its history in the same file.
	maxClientFileBytes = 16 << 20
)

// problem is a mistake at one place in a file. Line is 0 and key is empty where they are not known.
type problem struct {
	file    string
	line    int
	key     string
	message string
}

func (p problem) Error() string {
	place := p.file
	if p.line > 0 {
		place = fmt.Sprintf("%s:%d", p.file, p.line)
	}
	if p.key != "" {
		place += ": " + p.key
	}
	return place + ": " + p.message
}

// Open opens a file that a user named, and refuses one of more than limit bytes: at once if its size is known, and
// otherwise, as with a pipe, when reading passes the limit.
func Open(path string, limit int64) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() > limit {
		err = tooLarge(path, limit)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &limitedFile{ReadCloser: file, path: path, limit: limit}, nil
}

type limitedFile struct {
	io.ReadCloser
	path        string
	limit, read int64
}

func (f *limitedFile) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	f.read += int64(n)
	if f.read > f.limit {
		return 0, tooLarge(f.path, f.limit)
	}
	return n, err
}

func tooLarge(name string, limit int64) error {
	return problem{file: name, message: fmt.Sprintf("the file is larger than the limit of %d MiB", limit>>20)}
}

// ReadText reads a text file of at most limit bytes as editors save it, and returns it as UTF-8 with Unix line ends.
func ReadText(path string, limit int) (string, error) {
	data, err := readFile(path, limit)
	if err != nil {
		return "", err
	}
	return decodeText(path, data, limit)
}

func readFile(path string, limit int) ([]byte, error) {
	file, err := Open(path, int64(limit))
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return io.ReadAll(file)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decodeText returns UTF-8 with no byte-order mark and with Unix line ends.
func decodeText(name string, data []byte, limit int) (string, error) {
	if len(data) > limit {
		return "", tooLarge(name, int64(limit))
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", problem{file: name, message: err.Error()}
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", problem{file: name, line: i + 1, message: "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return lineEnds.Replace(string(data)), nil
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}
