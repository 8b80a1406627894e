package fix

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/txtar"
)

// cut holds the definitions that the table names, as FILE#NAME, and the whole clients, as FILE. go:embed cannot reach their files from here, so a test
// cuts them out, and fails when they differ. To renew them: go test ./internal/report/fix -update
//
//go:embed snippets.txtar
var cut []byte

var definitions = sync.OnceValue(func() map[string]string {
	byPlace := map[string]string{}
	for _, file := range txtar.Parse(cut).Files {
		byPlace[file.Name] = string(file.Data)
	}
	return byPlace
})

// Snippet is code from one file of a server that passes every check.
type Snippet struct {
	// File is its path in conform's repository.
	File, Code string
}

// Snippets returns the code that shows how to pass a check in a language, if there is any.
func Snippets(checkID string, language Language) []Snippet {
	var snippets []Snippet
	for _, place := range placesOf(checkID, language) {
		file, _, _ := strings.Cut(place, "#")
		if last := len(snippets) - 1; last >= 0 && snippets[last].File == file {
			snippets[last].Code += "\n" + definitions()[place]
		} else {
			snippets = append(snippets, Snippet{file, definitions()[place]})
		}
	}
	return snippets
}

// Client returns the whole HTTP client that a language's snippets are cut from, or "". Go's is a set of packages to import.
func Client(language Language) string {
	return definitions()[clients[language]]
}

func placesOf(checkID string, language Language) []string {
	for _, row := range table {
		if slices.Contains(strings.Fields(row.checks), checkID) {
			return row.places[language]
		}
	}
	return nil
}
