package sample

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Scratch stands for the scratch directory of a server instance.
const Scratch = "${scratch}"

// Directory is a directory in scratch space that holds one file.
const Directory = Scratch + "/samples"

// FilePrefix starts the path of every URL in a reply, and FileURL is such a URL. The upstream answers it with a file.
const (
	FilePrefix = "/conform-files/"
	FileURL    = "${upstream.url}" + FilePrefix + "0/sample.txt"
)

var (
	anyURL = regexp.MustCompile(`\w://`)

	pathName      = regexp.MustCompile(`(^|_)(path|file|filename|filepath|dir|directory|folder|source|destination|image|audio|video|attachment)$`)
	filePathName  = regexp.MustCompile(`(^|_)(file_?path|local_\w+|(image|audio|video|pdf|input|output|save|download)_(path|file|dir|directory))$`)
	directoryName = regexp.MustCompile(`(^|_)(dir|directory|folder|tree)(_|$)`)
	saysLocal     = regexp.MustCompile(`(?i)\blocal(ly)?\b|(absolute|relative) (file )?path|\bdisk\b|file ?system|allowed director|~/`)
	saysKind      = regexp.MustCompile(`(?i)\b(?:(directory|folder)|file|archive)\b`)
	extension     = regexp.MustCompile(`(?i)\b(mp3|wav|png|jpe?g|gif|pdf|csv|json|zip|html|xml|yaml)\b`)
	mediaWord     = regexp.MustCompile(`(?i)audio|image|photo|picture`)
	saysFormat    = regexp.MustCompile(`(?i)\b(uuid|guid|yyyy-mm-dd\b|iso[ -]?8601|rfc ?3339|base64|json[ -](string|encoded))`)
	laterName     = regexp.MustCompile(`(^|_)(end|to|until|due|before|max)(_|$)`)
)

// nameFormats is ordered: the first match wins.
var nameFormats = []struct {
	name   *regexp.Regexp
	format string
}{
	{regexp.MustCompile(`(^|_)(url|uri|href|link|permalink|website|endpoint|webhook)$`), "uri"},
	{regexp.MustCompile(`(^|_)e?mail(_address)?$|^(cc|bcc|recipient)$`), "email"},
	{regexp.MustCompile(`(^|_)(uuid|guid)$`), "uuid"},
	{regexp.MustCompile(`(^|_)(date|day)$|^date_`), "date"},
	{regexp.MustCompile(`_at$|(^|_)(time|datetime|timestamp|since|until|created|updated|modified|expires|expiry|expiration)$`), "date-time"},
	{regexp.MustCompile(`(^|_)(domain|host|hostname)(_name)?$`), "hostname"},
	{regexp.MustCompile(`(^|_)ip(_address)?$`), "ipv4"},
	{regexp.MustCompile(`(^|_)phone(_number)?$`), "phone"},
	{regexp.MustCompile(`(^|_)time_?zone$`), "timezone"},
	{regexp.MustCompile(`(^|_)(lang|language|locale)(_code)?$`), "language"},
	{regexp.MustCompile(`(^|_)country(_code)?$`), "country"},
	{regexp.MustCompile(`(^|_)currency(_code)?$`), "currency"},
	{regexp.MustCompile(`(^|_)colou?r$`), "color"},
	{regexp.MustCompile(`(^|_)(mime|content|media)_?type$`), "media-type"},
	{regexp.MustCompile(`(^|_)json$`), "json"},
	{regexp.MustCompile(`(^|_)sql$`), "sql"},
	{regexp.MustCompile(`(^|_)(graphql|gql)(_query)?$`), "graphql"},
	{regexp.MustCompile(`(^|_)ts$`), "unix"},
}

// fixedTexts are the values of formats that need not vary.
var fixedTexts = map[string]string{
	"time": "10:00:00Z", "duration": "PT1H", "ipv4": "192.0.2.1", "ip": "192.0.2.1", "ipv6": "2001:db8::1",
	"phone": "+12025550123", "e164": "+12025550123", "timezone": "UTC", "language": "en", "country": "US",
	"currency": "USD", "color": "#336699", "media-type": "text/plain", "json": "{}", "json-pointer": "/sample",
	"sql": "select 1", "graphql": "{ __typename }", "unix": "1705312800.000100", "emoji": "👍",
	"ulid": "01HM5Z8Y9QK3V7T2W4X6N8P0RS",
}

// Token is the string that stands for any id or name. Arguments and replies share it, so that a server which looks
// for its argument in a list finds it, and it has digits so that a route folds it.
func Token(seed uint64) string { return token(seed, 0) }

func token(seed uint64, index int) string { return "sample" + strconv.Itoa(serial(seed, index)) }

func serial(seed uint64, index int) int { return 10001 + int(seed%80_000) + index }

// Another copies a value with other made-up ids and names in it.
func Another(value any, seed uint64) any {
	const step = 1000 // more than the index of any element
	other, _ := Decode(bytes.ReplaceAll(Encode(value), []byte(Serial(seed)), []byte(strconv.Itoa(serial(seed, step)))))
	return other
}

// Serial is the number in [Token], which made-up ids, names and addresses share.
func Serial(seed uint64) string { return strconv.Itoa(serial(seed, 0)) }

// Formatted makes a string in a format of JSON Schema, or in a conventional one such as "phone".
func Formatted(format string, seed uint64) (string, bool) {
	m := maker{Options: Options{Seed: seed}}
	return m.formatted(format, field{})
}

func (m *maker) formatted(format string, f field) (string, bool) {
	word := token(m.Seed, f.index)
	switch format {
	case "uri", "url", "iri", "uri-reference", "uri-template":
		if m.Reply {
			return FileURL, true
		}
		return "https://example.com/" + word, true
	case "email", "idn-email":
		return word + "@example.com", true
	case "hostname", "idn-hostname":
		if m.Reply { // the server may connect to it, and .test never resolves
			return word + ".example.test", true
		}
		return word + ".example.com", true
	case "uuid", "guid":
		return fmt.Sprintf("123e4567-e89b-42d3-a456-%012d", serial(m.Seed, f.index)), true
	case "date":
		return moment(snake(f.name)).Format(time.DateOnly), true
	case "date-time", "datetime":
		return moment(snake(f.name)).Format(time.RFC3339), true
	case "byte", "base64":
		return base64.StdEncoding.EncodeToString([]byte(word)), true
	case "digits", "int64", "uint64", "int32":
		return strconv.Itoa(serial(m.Seed, f.index)), true
	case "binary", "file-path":
		return Scratch + "/sample.txt", !m.Reply
	}
	text, ok := fixedTexts[format]
	return text, ok
}

// moment is fixed, so that runs repeat. Ranges end after they start, and nothing has expired.
func moment(name string) time.Time {
	start := time.Date(2024, time.January, 15, 10, 0, 0, 0, time.UTC)
	switch {
	case strings.Contains(name, "expir"):
		return start.AddDate(75, 0, 0)
	case laterName.MatchString(name):
		return start.AddDate(0, 0, 1)
	}
	return start
}

func formatOfName(name string) string {
	for _, known := range nameFormats {
		if known.name.MatchString(name) {
			return known.format
		}
	}
	return ""
}

func formatOfDescription(description string) string {
	switch said := strings.ToLower(saysFormat.FindString(description)); {
	case said == "yyyy-mm-dd":
		return "date"
	case strings.HasPrefix(said, "iso"), strings.HasPrefix(said, "rfc"):
		return "date-time"
	case strings.HasPrefix(said, "json"):
		return "json"
	default:
		return said
	}
}

func (m *maker) text(s Schema, f field) string {
	shortest, longest := s.count("minLength", 0, maxLength), s.count("maxLength", maxLength, maxLength)
	text := m.likelyText(s, f)
	if missing := shortest - utf8.RuneCountInString(text); missing > 0 && !strings.HasPrefix(text, "${") {
		text += strings.Repeat("0", missing)
	}
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest])
	}
	if pattern := s.text("pattern"); pattern != "" {
		return matching(pattern, text, shortest, longest, serial(m.Seed, f.index))
	}
	return text
}

func (m *maker) likelyText(s Schema, f field) string {
	name := snake(f.name)
	if text, ok := m.formatted(s.text("format"), f); ok {
		return text
	}
	if m.Reply {
		switch {
		case MeansMore(name) || badNews.MatchString(name):
			return ""
		case name == "status" || name == "state":
			return "completed"
		}
	} else {
		if path := m.localPath(f); path != "" {
			return path
		}
		if listed := Listed(f.description); len(listed) > 0 {
			return listed[f.index%len(listed)]
		}
		if text, ok := m.formatted(formatOfDescription(f.description), f); ok && !freeText.MatchString(name) {
			return text
		}
	}
	if text, ok := m.formatted(formatOfName(name), f); ok {
		return text
	}
	return token(m.Seed, f.index)
}

// localPath returns a path in scratch space if the field seems to name a local file or directory.
func (m *maker) localPath(f field) string {
	name := snake(f.name)
	if strings.Contains(f.description, "file://") && !strings.Contains(strings.ToLower(f.description), "http") {
		return "file://" + LocalFile(name+" "+f.description)
	}
	plainPath := pathName.MatchString(name) && !f.remote && saysLocal.MatchString(m.Tool) &&
		!strings.Contains(f.description, "URL")
	described := pathName.MatchString(name) && saysLocal.MatchString(f.description)
	if !described && !plainPath && (f.remote || !filePathName.MatchString(name)) {
		return ""
	}
	toolName, _, _ := strings.Cut(m.Tool, " ")
	kind := saysKind.FindStringSubmatch(f.description)
	saysDirectory := kind != nil && kind[1] != ""
	if saysDirectory || directoryName.MatchString(name) || name == "path" && directoryName.MatchString(snake(toolName)) {
		return Directory
	}
	return LocalFile(name + " " + f.description + " " + toolName)
}

// LocalFile names a file in scratch space, of the type that the text speaks of.
func LocalFile(about string) string {
	suffix := strings.ToLower(extension.FindString(about))
	if suffix == "" {
		switch strings.ToLower(mediaWord.FindString(about)) {
		case "":
			suffix = "txt"
		case "audio":
			suffix = "wav"
		default:
			suffix = "png"
		}
	}
	return Scratch + "/sample." + suffix
}
