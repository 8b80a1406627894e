package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const envSample = `# A comment
export PLAIN=a b # and another
  SPACED = 007
EMPTY= # nothing
DOLLAR=pa$SWORD#1
SINGLE='${TENANT} \n # "x"'
DOUBLE="${PLAIN} \"café\"\n\${TENANT}" # note
LINES="one
two"
URL=${upstream.url}/?a=b&c=${DB_PASSWORD}
`

func TestEnvFile(t *testing.T) {
	want := Server{
		Env: map[string]string{
			"PLAIN": "a b", "SPACED": "007", "EMPTY": "", "DOLLAR": "pa$SWORD#1", "SINGLE": `${TENANT} \n # "x"`,
			"DOUBLE": "a b \"café\"\n${TENANT}", "LINES": "one\ntwo", "URL": "${upstream.url}/?a=b&c=dummy-password",
		},
		Variables: map[string]string{"DB_PASSWORD": "dummy-password", "PLAIN": "a b"},
	}
	for name, text := range savedAs(t, envSample) {
		got, err := parseEnvFile(".env", []byte(text), testEnv)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
	for text, want := range map[string]string{
		"A=1\n\ndummy-password\n":   ".env:3: expected NAME=value, or a comment that starts with #",
		"A=1\nB=\"dummy-password\n": ".env:2: B: the quote is not closed, or text follows it",
		"B=“dummy-password”":        `.env:1: B: the value starts with a typographic quote; use a plain " or '`,
		"B=${UNSET}":                ".env:1: B: ${UNSET} is not set; export it, pass --env UNSET=VALUE, or give a default as ${UNSET:-VALUE}",
	} {
		_, err := parseEnvFile(".env", []byte(text), testEnv)
		assert.EqualError(t, err, want)
	}
}

const clientSample = `{
	// As an editor writes it.
	"inputs": [{"id": "token", "type": "promptString"}],
	"servers": {
		"local": {
			"type": "stdio", "disabled": false,
			"command": "/opt/my tools/node",
			"args": ["${workspaceFolder}/server.js", "--port", 8080, "caf\u00e9"],
			"env": {"DEBUG": true, "DB": "db://${env:DB_PASSWORD}", "TOKEN": "${input:token}"},
			"envFile": "${workspaceFolder}/.env",
		},
		"line": {"command": "npx -y server"},
		"remote": {"url": "http://127.0.0.1:1/mcp", "headers": {"X-Team": "a"}},
		"old": {"type": "sse", "url": "http://127.0.0.1:1/sse"},
	},
}
`

func TestClientFile(t *testing.T) {
	dir := writeFiles(t, map[string]string{".env": "DEBUG=no\nEXTRA=1"})
	given := Server{Env: map[string]string{"TOKEN": "given"}}
	for name, text := range savedAs(t, clientSample) {
		got, err := parseClientFile(".vscode/mcp.json", []byte(text), "local", given, testEnv)
		require.NoError(t, err, name)
		assert.Equal(t, Server{
			Command: []string{"/opt/my tools/node", dir + "/server.js", "--port", "8080", "café"}, Dir: dir, dirImplied: true,
			Env:       map[string]string{"DEBUG": "true", "DB": "db://dummy-password", "EXTRA": "1"},
			Variables: map[string]string{"DB_PASSWORD": "dummy-password"},
		}, got, name)
	}

	for _, test := range []struct {
		text, name string
		want       Server
		failure    string
	}{
		{text: clientSample, name: "line", want: Server{Command: []string{"npx", "-y", "server"}, Dir: dir, dirImplied: true}},
		{text: clientSample, name: "remote", want: Server{URL: "http://127.0.0.1:1/mcp", Headers: map[string]string{"X-Team": "a"}}},
		{text: `{"mcpServers": {"only": {"command": "a", "cwd": "."}}}`, want: Server{Command: []string{"a"}, Dir: dir}},
		{text: `{"mcp": {"servers": {"only": {"command": "a", "cwd": "."}}}}`, want: Server{Command: []string{"a"}, Dir: dir}},
		{text: clientSample, failure: `mcp.json: choose a server with --server; there are ["line" "local" "old" "remote"]`},
		{text: clientSample, name: "locl", failure: `did you mean "local"?`},
		{text: clientSample, name: "local", failure: `mcp.json:9: servers.local.env.TOKEN: the editor asks for "token"`},
		{text: clientSample, name: "old", failure: "mcp.json:14: servers.old.type: the older SSE transport is not supported"},
		{text: `{"servers": {"a": {"comand": "x"}}}`, failure: `servers.a: has neither "command" nor "url"`},
		{text: `[]`, failure: `expected an object with a server under "mcpServers" or "servers"`},
		{text: "{\n\"a\": dummypassword}", failure: "mcp.json:2: not valid JSON at column 6: invalid literal"},
		{text: strings.Repeat("[", maxBrackets+1), failure: "exceeds the limit"},
	} {
		got, err := parseClientFile("mcp.json", []byte(test.text), test.name, Server{}, testEnv)
		if test.failure != "" {
			require.ErrorContains(t, err, test.failure)
			assert.NotContains(t, err.Error(), "dummypassword")
		} else {
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
		}
	}
}

func TestStrongerSourcesWin(t *testing.T) {
	writeFiles(t, map[string]string{
		FileName:   "server: {command: a, headers: {x-team: file}, env: {A: file, B: file, C: file, D: file, SEES: '${C} ${D} ${TENANT}'}}",
		"mcp.json": `{"mcpServers": {"s": {"command": "b", "env": {"B": "client", "C": "client", "D": "client"}}}}`,
		".env":     "C=dotenv\nD=dotenv",
	})
	given := Server{Env: map[string]string{"D": "flag"}, Headers: map[string]string{"X-Team": "flag"}}
	config, err := Sources{ClientFile: "mcp.json", EnvFile: ".env", Given: given}.Load(testEnv)
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, config.Server.Command)
	assert.Equal(t, map[string]string{"A": "file", "B": "client", "C": "dotenv", "D": "flag", "SEES": "dotenv flag tenant-one"}, config.Server.Env)
	assert.Equal(t, given.Headers, config.Server.Headers)
}

func TestFlagsReplaceTheServerOfTheFile(t *testing.T) {
	const running, launched = "http://127.0.0.1:1/mcp", "http://127.0.0.1:${port}/mcp"
	a, b := []string{"a"}, []string{"b"}
	for _, test := range []struct {
		file        string
		given, want Server
	}{
		{"{command: a}", Server{Command: b}, Server{Command: b}},
		{"{command: a, dir: /}", Server{Command: b}, Server{Command: b, Dir: "/"}},
		{"{command: a, url: '" + launched + "'}", Server{Command: b}, Server{Command: b, URL: launched}},
		{"{url: '" + running + "'}", Server{Command: b}, Server{Command: b}},
		{"{url: '" + launched + "'}", Server{Command: b}, Server{Command: b, URL: launched}},
		{"{command: a}", Server{URL: running}, Server{URL: running}},
		{"{command: a, dir: /}", Server{URL: launched}, Server{Command: a, Dir: "/", URL: launched}},
		{"{command: a, dir: /}", Server{Image: "new"}, Server{Image: "new"}},
		{"{command: a, image: old}", Server{Image: "new"}, Server{Command: a, Image: "new"}},
	} {
		writeFiles(t, map[string]string{FileName: "server: " + test.file})
		config, err := Sources{Given: test.given}.Load(testEnv)
		require.NoError(t, err)
		config.Server.dirImplied = false
		assert.Equal(t, test.want, config.Server, test.file)
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add(envSample)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parseEnvFile(".env", []byte(text), testEnv)
		if err != nil {
			require.Regexp(t, `^\.env:`, err.Error())
		}
		for name, value := range file.Env {
			require.NoError(t, CheckVariable(name, value))
		}
	})
}

func FuzzClientFile(f *testing.F) {
	f.Add(clientSample, "line")
	f.Add(clientSample, "remote")
	f.Fuzz(func(t *testing.T, text, name string) {
		server, err := parseClientFile("mcp.json", []byte(text), name, Server{}, testEnv)
		if err != nil {
			require.Regexp(t, `^mcp\.json:`, err.Error())
		} else {
			require.True(t, len(server.Command) > 0 || server.URL != "")
		}
	})
}
