package box

import (
	"regexp"
	"strings"
)

// limits are the errors that the sandbox causes in a sound server, as Node, libc and Go word them.
var limits = []struct {
	sign  *regexp.Regexp
	cause string
}{
	{
		regexp.MustCompile(`\bEXDEV\b|(?i)cross-device link`),
		"it cannot rename or link a file across mounts, and a directory with a mount beneath it is several",
	},
	{
		regexp.MustCompile(`\bEOVERFLOW\b|(?i)value too large for defined data type`),
		"it can change files of another owner or group only near the top of the working directory",
	},
	{
		regexp.MustCompile(`\bEROFS\b|(?i)read-only file system`),
		"a file beside a mount is read-only in it, unless it is small and in the working directory",
	},
	{
		regexp.MustCompile(`\bEINTR\b|(?i)interrupted system call`),
		"a signal can interrupt the opening of a file in it, unless the handler has SA_RESTART",
	},
}

// privatePath matches the start of a path in the private part of a home.
var privatePath = regexp.MustCompile(`^/\.[\w.-]+(/[\w.@+-]+)*`)

// Limit returns a sentence that names the sandbox as the likely cause of an error that a server printed, or "".
func (s Spec) Limit(printed string) string {
	for _, limit := range limits {
		if limit.sign.MatchString(printed) {
			return "The likely cause is conform's sandbox, not the server: " + limit.cause + "."
		}
	}
	hidden := s.hidden()
	for _, home := range []string{s.Home, "/.conform-scratch", "${scratch}", "~"} {
		for _, after := range strings.Split(printed, home)[1:] {
			path := privatePath.FindString(after)
			for _, dir := range hidden {
				if path != "" && exists(s.Home+path) && isWithin(resolved(s.Home+path), resolved(dir)) {
					return "conform's sandbox hides ~" + path + ", which may hold your credentials. " +
						"If the server may read it, list it in server.home."
				}
			}
		}
	}
	return ""
}
