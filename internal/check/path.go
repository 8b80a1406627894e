package check

import (
	"encoding/json"
	"regexp"
	"strings"
)

func pathChecks() []Check {
	return []Check{{
		ID: "path.ambiguous", Level: Should, reads: pathThat(isAmbiguous), Offline: true,
		Expects: "A relative path or a file:// URI is resolved, or refused with the right form named. There is no raw ENOENT.",
		Injects: "Both forms, in a local-file argument, which may be nested in objects and lists.",
		Why:     "The model does not know the server's working directory, and ENOENT sends it guessing.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Check the path before any I/O, and say that it must be absolute, with an example.",
			Go:         "Test filepath.IsAbs after expanding ~.",
			TypeScript: "Test path.isAbsolute after expanding ~.",
			Python:     "Test Path(value).expanduser().is_absolute().",
		},
		applies: hasPath,
		judge: byPath(func(text string) outcome {
			switch {
			case rawNotFound.MatchString(text):
				return broken("It answered with the system's raw error: %s", quote(text))
			case namesForm.MatchString(text):
				return pass("It refused the path, and named the right form.")
			}
			return broken("It refused the path without naming the right form: %s", quote(text))
		}),
	}, {
		ID: "path.home", Level: Should, reads: pathThat(func(path string) bool { return !isAmbiguous(path) }), Offline: true,
		Expects: "~/file is accepted, and so is a path with spaces and accents.",
		Injects: "Both forms, in a local-file argument, for a file that exists.",
		Why:     "Users write paths that way, and no shell is there to expand them.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Expand a leading ~ yourself, and never split or URL-encode a path.",
			Go:         "Join os.UserHomeDir() with what follows ~/.",
			TypeScript: "Join os.homedir() with what follows ~/.",
			Python:     "Call Path(value).expanduser().",
		},
		applies: hasPath,
		judge:   byPath(func(text string) outcome { return broken("It refused a path to a file that exists: %s", quote(text)) }),
	}}
}

var (
	rawNotFound = regexp.MustCompile(`ENOENT|Errno 2\b|(?i:no such file or directory)|FileNotFound|NoSuchFile|os error 2\b`)
	namesForm   = regexp.MustCompile(`(?i)absolute|full path|relative to|must (start|begin) with`)
)

// pathThat holds of one call with no fault that names its step's file by such a path.
func pathThat(is func(path string) bool) fact {
	return func(s steps) (found bool) {
		if len(s) != 1 || !s[0].IsSingleCall() || s[0].File == "" {
			return false
		}
		for _, quoted := range jsonString.FindAll(s[0].Arguments, -1) {
			var text string
			found = found || json.Unmarshal(quoted, &text) == nil && strings.HasSuffix(text, s[0].File) && is(text)
		}
		return found
	}
}

var jsonString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

func isAmbiguous(path string) bool {
	return !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "${scratch}")
}

func hasPath(s subject) outcome {
	switch {
	case s.PathArgument == "":
		return s.needsConfig("The tool reads no local file.", "path_argument: file_path")
	case !s.Succeeded && !s.Reached:
		return s.untested()
	}
	return outcome{}
}

// byPath passes a call that got as far as the healthy one, and leaves the text of any other to refused.
func byPath(refused func(text string) outcome) func(subject, trial) outcome {
	return func(s subject, h trial) outcome {
		result := h.Result()
		switch {
		case !s.Succeeded && len(s.during(h, 0)) > 0, result.Succeeded() && !rawNotFound.MatchString(result.Text):
			return pass("It accepted the path.")
		case result == nil:
			return noResult(h)
		}
		return refused(result.Text)
	}
}
