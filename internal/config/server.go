package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"
)

func (n node) server() Server {
	var server Server
	var command, dir *node
	n.read(fields{
		"command":     func(n node) { command = &n },
		"dir":         func(n node) { dir = &n },
		"url":         set(&server.URL, checked(CheckURL)),
		"image":       set(&server.Image, node.text),
		"env":         set(&server.Env, pairs(CheckVariable)),
		"headers":     set(&server.Headers, pairs(CheckHeader)),
		"secrets":     setList(&server.Secrets, node.text),
		"not_secrets": setList(&server.NotSecrets, node.text),
		"home":        setList(&server.Home, node.homePath),
		"auth":        set(&server.Auth, node.auth),
		"protocol":    func(n node) { server.Protocol = n.choice(Revisions...) },
		"users": func(n node) {
			setList(&server.Users, pairs(CheckHeader))(n)
			if len(server.Users) != 2 {
				n.fail("expected the headers of two callers, not of %d", len(server.Users))
			}
		},
	})
	for _, name := range server.NotSecrets {
		if slices.Contains(server.Secrets, name) {
			n.fail("%s is in both secrets and not_secrets", name)
		}
	}
	onHost := server.Image == ""
	switch {
	case dir != nil && onHost:
		server.Dir = dir.existingPath(true)
	case dir != nil:
		if server.Dir = dir.text(); !filepath.IsAbs(server.Dir) {
			dir.fail("with an image, this is a directory inside it, and must start with /")
		}
	case command != nil && onHost:
		server.Dir, server.dirImplied = n.doc.dir, true
	}
	if command != nil {
		server.Command = command.command(server.Dir)
	}
	if onHost {
		for i, word := range server.Command {
			server.Command[i] = expandHome(word)
		}
	}
	return server
}

func (n node) command(dir string) []string {
	var words []string
	if n.Kind != yaml.ScalarNode {
		setList(&words, node.text)(n)
	} else if line, ok := n.literal(); ok {
		// Splitting comes first, so that a variable's value stays one argument.
		split, err := splitCommand(line, dir)
		if err != nil {
			n.fail("%v", err)
		}
		for _, word := range split {
			word, _ = n.expand(word, instancePlaceholders)
			words = append(words, word)
		}
	}
	if len(n.doc.problems) == 0 && (len(words) == 0 || words[0] == "") {
		n.fail("names no program")
	}
	return words
}

var (
	assignment     = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	strayBackslash = regexp.MustCompile(`\\[^ "'\\]`)
)

func splitCommand(line, dir string) ([]string, error) {
	const advice = "write the command as a list, one argument an item"
	line = strings.ReplaceAll(line, "\\\n", "") // a line that is continued, as in a shell
	if strayBackslash.MatchString(line) {
		return nil, errors.New("a backslash would be lost here; use / in paths, or " + advice)
	}
	parser := &shellwords.Parser{}
	words, err := parser.Parse(line)
	switch {
	case err != nil:
		return nil, errors.New("has an unclosed quote or an unquoted bracket; " + advice)
	case parser.Position >= 0:
		return nil, errors.New("no shell runs the command, so ; & | < and > do not work; quote them, or use server.dir or a script")
	case len(words) > 0 && assignment.MatchString(words[0]):
		return nil, errors.New("no shell runs the command; move the variable at its start to server.env")
	}
	if path := pathSplitAtSpaces(words, dir); path != "" {
		return nil, fmt.Errorf("the path %q has spaces; put it in quotes, or %s", path, advice)
	}
	return words, nil
}

// pathSplitAtSpaces finds neighbouring words that name a file only when they are joined.
func pathSplitAtSpaces(words []string, dir string) string {
	const mostSpaces = 5
	exists := func(path string) bool {
		_, err := os.Stat(absolute(dir, path))
		return err == nil
	}
	for start := range words {
		for end := start + 2; end <= min(len(words), start+1+mostSpaces); end++ {
			if path := strings.Join(words[start:end], " "); exists(path) && !exists(words[start]) {
				return path
			}
		}
	}
	return ""
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path+"/", "~/") {
		return home + path[1:]
	}
	return path
}

func absolute(dir, path string) string {
	if path = expandHome(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (n node) existingPath(wantDir bool) string {
	text, ok := n.scalar()
	if !ok {
		return text
	}
	path := absolute(n.doc.dir, text)
	switch info, err := os.Stat(path); {
	case strings.Contains(text, "://"):
		n.fail("expected a path, since nothing is downloaded")
	case err != nil:
		n.fail("%s: %v; a relative path starts at %s", n.Value, errors.Unwrap(err), n.doc.dir)
	case wantDir && !info.IsDir():
		n.fail("%s is not a directory", n.Value)
	case !wantDir && info.IsDir():
		n.fail("%s is a directory, not a file", n.Value)
	}
	return path
}

// pairs reads a mapping of names to text.
func pairs(test func(name, value string) error) func(node) map[string]string {
	return func(n node) map[string]string {
		values := map[string]string{}
		for _, entry := range n.entries() {
			values[entry.name] = checked(func(value string) error { return test(entry.name, value) })(entry.value)
		}
		return values
	}
}

// CheckVariable validates an entry of Server.Env. The errors of the Check functions never quote the value, which may be
// a credential.
func CheckVariable(name, value string) error {
	if name == "" || strings.ContainsAny(name, "= \t\n\x00") {
		return errors.New("a variable needs a name, with no space and no = in it")
	}
	if strings.ContainsRune(value, 0) {
		return errors.New("a variable cannot hold a NUL byte")
	}
	return nil
}

// CheckHeader validates an HTTP header.
func CheckHeader(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errors.New("not a valid name for an HTTP header")
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return errors.New("an HTTP header cannot hold a line break or a control character")
	}
	return nil
}

// CheckURL validates Server.URL.
func CheckURL(address string) error {
	parsed, err := url.Parse(strings.ReplaceAll(address, "${port}", "1"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return errors.New("expected an http:// or https:// address, such as http://127.0.0.1:3000/mcp")
	}
	return nil
}
