package main

import (
	"errors"
	"fmt"
	"os"

	"go.yaml.in/yaml/v3"
)

// startsOnly reports whether a config has a server and no tools. A user writes one when the server needs more to start
// than flags can say, and init then adds the tools to it.
func startsOnly(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && hasKey(text, "server") && !hasKey(text, "tools")
}

func hasKey(text []byte, key string) bool {
	var keys map[string]yaml.Node
	err := yaml.Unmarshal(text, &keys)
	_, has := keys[key]
	return err == nil && has
}

// appendTools adds the tools to the end of a config, and changes nothing that is there.
func appendTools(path string, tools []byte) error {
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	added := append([]byte("\n"), tools...)
	if !hasKey(append(before, added...), "tools") {
		return fmt.Errorf("the tools cannot be added to the end of %s as it is written; add them yourself:\n%s", path, tools)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(added)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Truncate(path, int64(len(before))))
	}
	return nil
}
