package reply

import (
	"os"
	"regexp"
	"slices"

	"github.com/mcpconform/conform/mockupstream"
)

var versionLine = regexp.MustCompile(`openapi"?\s*:\s*["']?3\.`)

// Described holds OpenAPI files that were found, and that the user has not vouched for.
type Described struct{ apis []*openAPI }

// Describe reads those of the files that are OpenAPI 3, up to the limit for one file in all, and passes over the others.
func Describe(paths []string) *Described {
	var described Described
	left := int64(maxOpenAPIBytes)
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || info.Size() > left {
			continue
		}
		left -= info.Size()
		if text, err := os.ReadFile(path); err == nil && versionLine.Match(text) {
			if api, err := parseOpenAPI(text); err == nil {
				described.apis = append(described.apis, api)
			}
		}
	}
	return &described
}

// Reply answers from the file that describes a path most exactly.
func (d *Described) Reply(method, path string, seed uint64) (Shape, bool) {
	var best Shape
	exactness := -1
	for _, api := range d.apis {
		i := slices.IndexFunc(api.paths, func(p apiPath) bool { return p.ending.MatchString(trimSlash(path)) })
		if i < 0 || api.paths[i].literal <= exactness {
			continue
		}
		if reply, ok := api.reply(&mockupstream.Request{Method: method, Path: path}, seed); ok {
			best, exactness = Shape{Status: reply.Status, Body: reply.Body}, api.paths[i].literal
		}
	}
	return best, exactness >= 0
}
