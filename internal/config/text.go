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

// readFile reads at most one byte more than the limit, which is enough for decodeText to refuse the file.
func readFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return io.ReadAll(io.LimitReader(file, int64(limit)+1))
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decodeText returns UTF-8 with no byte-order mark and with Unix line ends.
func decodeText(name string, data []byte, limit int) (string, error) {
	if len(data) > limit {
		return "", problem{file: name, message: fmt.Sprintf("the file is larger than the limit of %d MiB", limit>>20)}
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
