package rig

import (
	"net/http"
	"regexp"
	"strings"
)

var (
	agentComment = regexp.MustCompile(`\([^)]*\)?`)
	productName  = regexp.MustCompile(`^@?[A-Za-z][\w.:-]{0,39}$`)
)

// productsOf names the client library of a request: the first products of its User-Agent, and the generator of the SDK
// if that has a header of its own. Versions, comments and addresses are left out, since they can tell of the user.
func productsOf(header http.Header, mask func(string) string) string {
	const most = 4
	var names []string
	for _, product := range strings.Fields(agentComment.ReplaceAllString(mask(header.Get("User-Agent")), " ")) {
		if name, _, _ := strings.Cut(product, "/"); productName.MatchString(name) && len(names) < most {
			names = append(names, name)
		}
	}
	for _, generator := range [][2]string{{"stainless-", "X-Stainless-Lang"}, {"fern-", "X-Fern-Language"}} {
		if language := mask(header.Get(generator[1])); productName.MatchString(language) {
			names = append(names, generator[0]+language)
		}
	}
	return strings.ToLower(strings.Join(names, " "))
}
