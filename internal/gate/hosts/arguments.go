package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// argument is one text or number in a call's arguments, with the name of its field.
type argument struct{ name, value string }

// distinctLength is the length from which a value is unlikely to be in a request by chance. "true" and "10" are not.
const distinctLength = 8

func argumentsIn(raw json.RawMessage) []argument {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return nil
	}
	return leaves("", value)
}

func leaves(name string, value any) (found []argument) {
	switch value := value.(type) {
	case map[string]any:
		for field, inner := range value {
			found = append(found, leaves(field, inner)...)
		}
	case []any:
		for _, inner := range value {
			found = append(found, leaves(name, inner)...)
		}
	case string, json.Number:
		if text := fmt.Sprint(value); text != "" {
			found = []argument{{name, text}}
		}
	}
	return found
}

// holdsAny reports whether a request's URL, or the start of its body, has one of the arguments. A short value counts
// only under its own name, or where the path has an id.
func holdsAny(e history.Exchange, arguments []argument) bool {
	path, query, _ := strings.Cut(e.URL, "?")
	parameters := strings.Split(query+"&"+e.Body, "&")
	fields := argumentsIn(json.RawMessage(e.Body))
	sent := e.URL + "\n" + e.Body
	wasSent := func(text string) bool { return strings.Contains(sent, text) }
	return slices.ContainsFunc(arguments, func(a argument) bool {
		if len(a.value) >= distinctLength {
			return slices.ContainsFunc(encodings(a.value), wasSent)
		}
		inPath := strings.Contains(path+"/", "/"+a.value+"/") && !strings.Contains(e.Route.Path+"/", "/"+a.value+"/")
		return inPath || slices.Contains(fields, a) || slices.Contains(parameters, a.name+"="+url.QueryEscape(a.value))
	})
}

func encodings(value string) []string {
	escaped, _ := json.Marshal(value) // a string always encodes
	quoted := strconv.Quote(value)    // as JSON encoders write it that leave &, < and > alone
	query := url.QueryEscape(value)
	return []string{
		value, string(escaped[1 : len(escaped)-1]), quoted[1 : len(quoted)-1],
		query, strings.ReplaceAll(query, "+", "%20"),
	}
}
