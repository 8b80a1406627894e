package secret

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	longRun = regexp.MustCompile(`[A-Za-z0-9]{20,}`)
	isToken = regexp.MustCompile(`^[\w+/=-]+$`)
	// inWords is a name such as UnassignIpv6Addresses.
	inWords = regexp.MustCompile(`^[a-z]*([A-Z][a-z]+\d{0,2}|V\d)+$`)
	// botToken is how Telegram's Bot API takes its token (https://core.telegram.org/bots/api#making-requests).
	botToken = regexp.MustCompile(`/bot(\d+:[\w-]{30,})`)
)

// LearnAddress masks what looks generated in a request's path and query, whatever its name: webhooks and some APIs have
// their credential there. So do ids, so it counts as a leak only if its shape leaves no doubt.
func (s *Set) LearnAddress(path string, query url.Values, trial uint64) {
	if match := botToken.FindStringSubmatch(path); match != nil {
		s.learn(sighting{credential: credential{name: "bot_token", value: match[1], certainty: certain}}, trial)
		path = strings.Replace(path, match[1], "", 1)
	}
	fields := url.Values{"path": strings.Split(path, "/")}
	for name, values := range query {
		fields[name] = append(fields[name], values...)
	}
	for name, values := range fields {
		for _, value := range values {
			if isGenerated(value) && !isListed(s.notSecrets, name) && !grantsNothing.MatchString(wordsOf(name)) {
				s.learn(sighting{credential: credential{name: name, value: value}}, trial)
			}
		}
	}
}

func isGenerated(value string) bool {
	run := longRun.FindString(value)
	return isToken.MatchString(value) && classChange.MatchString(run) && !inWords.MatchString(run)
}
