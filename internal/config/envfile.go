package config

import (
	"errors"
	"regexp"
	"strings"
)

// This file parses .env itself. The usual libraries expand a bare $NAME, which silently cuts a password short, and
// their errors quote the file.
var (
	envBlank      = regexp.MustCompile(`^[\t\pZ]*(?:#.*)?(?:\n|$)`)
	envName       = regexp.MustCompile(`^[\t\pZ]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[\t\pZ]*=`)
	envQuoted     = regexp.MustCompile(`^[\t\pZ]*("(?:[^"\\]|\\(?s:.))*"|'[^']*')[\t\pZ]*(?:#.*)?(?:\n|$)`)
	envComment    = regexp.MustCompile(`[\t\pZ]#.*`)
	envUnescaping = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\\`, `\`, `\${`, "$${", `\$`, "$")
)

// loadEnvFile reads a .env file into Env. ${VAR} takes an earlier line's value, or else that of lookupEnv.
func loadEnvFile(path string, lookupEnv Lookup) (Server, error) {
	data, err := readFile(path, maxFileBytes)
	if err != nil {
		return Server{}, err
	}
	return parseEnvFile(path, data, lookupEnv)
}

func parseEnvFile(name string, data []byte, lookupEnv Lookup) (Server, error) {
	text, err := decodeText(name, data, maxFileBytes)
	if err != nil {
		return Server{}, err
	}
	env := map[string]string{}
	variables := newVariables(layer(env, lookupEnv))
	for rest := text; rest != ""; {
		if blank := envBlank.FindString(rest); blank != "" {
			rest = rest[len(blank):]
			continue
		}
		start := len(text) - len(rest)
		head := envName.FindStringSubmatch(rest)
		if head == nil {
			return Server{}, problem{name, lineAt(text, start), "", "expected NAME=value, or a comment that starts with #"}
		}
		var value string
		if value, rest, err = cutEnvValue(rest[len(head[0]):], variables); err != nil {
			return Server{}, problem{name, lineAt(text, start), head[1], err.Error()}
		}
		env[head[1]] = value
	}
	return Server{Env: env, Variables: merge(nil, variables.taken)}, nil
}

func cutEnvValue(text string, variables *variables) (value, rest string, err error) {
	if match := envQuoted.FindStringSubmatch(text); match != nil {
		quoted := match[1]
		value, rest = quoted[1:len(quoted)-1], text[len(match[0]):]
		if quoted[0] == '\'' {
			return value, rest, nil
		}
		value = envUnescaping.Replace(value)
	} else {
		value, rest, _ = strings.Cut(text, "\n")
		value = strings.TrimSpace(envComment.ReplaceAllString(value, ""))
		if strings.IndexAny(value, `"'`) == 0 {
			return "", "", errors.New("the quote is not closed, or text follows it")
		}
		if strings.IndexAny(value, "“”‘’") == 0 {
			return "", "", errors.New(`the value starts with a typographic quote; use a plain " or '`)
		}
	}
	value, err = variables.expand(value, instancePlaceholders)
	return value, rest, err
}

// layer looks in values first, and then in below.
func layer(values map[string]string, below Lookup) Lookup {
	return func(name string) (string, bool) {
		if value, ok := values[name]; ok {
			return value, true
		}
		return below(name)
	}
}
