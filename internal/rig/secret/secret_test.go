package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
)

func withEnv(pairs ...string) config.Server {
	env := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return config.Server{Env: env}
}

// verdict says what fault.no-secret makes of a text that a server sent.
func verdict(set *Set, text string) string {
	worst := "clear"
	for _, name := range NamesIn(set.Mask(text)) {
		switch {
		case slices.Contains(set.PlainWords(), name):
			worst = "warn"
		case slices.Contains(set.Names(), name):
			return "fail"
		case worst == "clear":
			worst = "masked"
		}
	}
	return worst
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestVariables(t *testing.T) {
	for _, row := range []struct{ variable, masked, verdict string }{
		{"API_KEY=dummy-credential", "#", "fail"},
		{"GITHUB_PAT=ghp_dummyvalue", "#", "fail"},
		{"DB_PASS=dummy-value", "#", "fail"},
		{"DB_PWD=/dummy+value", "#", "fail"},
		{"PGPASSWORD=dummy-value", "#", "fail"},
		{"clientSecret2=dummy-value", "#", "fail"},
		{"AWS_CREDENTIALS=dummy-value", "#", "fail"},
		{"MAPS_KEY=dummy-4f9a1c77", "#", "fail"},
		{"TOKEN_PROD=dummy-4f9a1c77", "#", "fail"},
		{"AUTH_HEADER=Bearer dummy-value", "Bearer #", "fail"},
		{"DB=postgres://app:dummy-value@db.test/x?to=a@b.test", "postgres://app:#@db.test/x?to=a@b.test", "fail"},
		{"DB=postgres://app:du#m/my@value@db.test/x", "postgres://app:#@db.test/x", "fail"},
		{"DB=mongodb://app:dummy-value@h1.test:27017,h2.test:27017/x", "mongodb://app:#@h1.test:27017,h2.test:27017/x", "fail"},
		{"DB=jdbc:postgresql://db.test/x?password=dummy-value&user=app", "jdbc:postgresql://db.test/x?password=#&user=app", "fail"},
		{"DB=jdbc:oracle:thin:app/dummy-value@db.test:1521:x", "jdbc:oracle:thin:app/#@db.test:1521:x", "fail"},
		{"DB=host=db.test password='dummy value' user=app", "host=db.test password='#' user=app", "fail"},
		{"DB=Server=db.test;Pwd={dummy;value};Uid=app", "Server=db.test;Pwd={#};Uid=app", "fail"},
		{"DB=app:dummy-value@tcp(db.test:3306)/x", "app:#@tcp(db.test:3306)/x", "fail"},
		{`HEADERS={"Authorization":"Bearer dummy-value","X-Team":"platform"}`, `{"Authorization":"Bearer #","X-Team":"platform"}`, "fail"},
		{`SETTINGS={"db": {"apiKey": "dummy-value"}}`, `{"db": {"apiKey": "#"}}`, "fail"},
		{"SLACK_WEBHOOK_URL=https://hooks.test/services/T0/B0/dummy0012", "https://hooks.test/services/T0/B0/#", "fail"},

		{"PASSWORD=password", "#", "warn"},
		{"PIN_KEY=dumb02", "#", "warn"},
		{"MAPS_KEY=dummy-credential", "#", "warn"},
		{"SPACE_KEY=ENGDOCS2024", "#", "warn"},

		{"JIRA_PROJECT_KEY=PLATFORM", "#", "masked"},
		{"AWS_ACCESS_KEY_ID=AKIADUMMY0001", "#", "masked"},
		{"STRIPE_PUBLISHABLE_KEY=pk_test_4f9a1c77", "#", "masked"},
		{"VENDOR=dummy4f9a1c77e2b3", "#", "masked"},
		{"SENTRY_DSN=https://dummy0011@ingest.test/1", "https://#@ingest.test/1", "masked"},
		{"RPC_URL=https://rpc.test/v3/4f9a1c77e2b3?code=1c774f9ae2b3", "https://rpc.test/v3/#?code=#", "masked"},
		{"DB=postgres://app:app@db.test/app", "postgres://app:#@db.test/app", "masked"},
		{"DB=redis://:abc@db.test/abc", "redis://:#@db.test/abc", "masked"},
		{"DB=postgres://postgres:postgres@db.test/postgres", "postgres://postgres:#@db.test/postgres", "warn"},
		{"API_KEY=test", "#", "clear"},

		{"TOKEN_URL=https://auth.test:8443/token/@me", "", "clear"},
		{"WEBHOOK_URL=https://app.test/webhook/callback", "", "clear"},
		{"GOOGLE_APPLICATION_CREDENTIALS=/etc/keys/4f9a1c77e2b3.json", "", "clear"},
		{"KEYCLOAK_REALM=production", "", "clear"},
		{"AUTH0_DOMAIN=dev-4f9a1c77.auth.test", "", "clear"},
		{"MAX_TOKENS=4096", "", "clear"},
		{"USE_AUTH=true", "", "clear"},
		{"PATH=/usr/bin:/opt/4f9a1c77e2b3/bin", "", "clear"},
		{"PAGE_ID=4f9a1c77e2b34f9a1c77e2b34f9a1c77", "", "clear"},
		{"MODEL=text-embedding-3-large", "", "clear"},
	} {
		set := Find(withEnv(row.variable))
		name, value, _ := strings.Cut(row.variable, "=")
		want, wantWord := value, row.variable
		if row.masked != "" {
			want, wantWord = row.masked, name+"=<secret:"+name+">"
		}
		assert.Equal(t, want, MaskPattern.ReplaceAllString(set.MaskValue(name, value), "#"), row.variable)
		assert.Equal(t, []string{"--env", wantWord}, set.MaskCommand([]string{"--env", row.variable}))
		assert.Equal(t, row.verdict, verdict(set, "It failed with "+value+"."), row.variable)
	}
}

func TestEncodings(t *testing.T) {
	const key = `p@ss/"wörd" &<3`
	set := Find(withEnv("API_KEY="+key, "LONGER_KEY="+key+"-and-more", "DB=postgres://app:du%40%21mmy04@db.test",
		"PRIVATE_KEY=-----BEGIN KEY-----\nMIIE4f9a1c77e2b3\n-----END KEY-----"))
	for text, want := range map[string]string{
		key:                                   "<secret:API_KEY>",
		key + "-and-more":                     "<secret:LONGER_KEY>",
		`"p@ss/\"wörd\" &<3"`:                 `"<secret:API_KEY>"`,
		`"p@ss/\"wörd\" \u0026\u003c3"`:       `"<secret:API_KEY>"`,
		`"p@ss/\"w\u00f6rd\" &<3"`:            `"<secret:API_KEY>"`,
		`"\"p@ss/\\\"w\\u00f6rd\\\" &<3\""`:   `"\"<secret:API_KEY>\""`,
		"?k=p%40ss%2F%22w%C3%B6rd%22+%26%3C3": "?k=<secret:API_KEY>",
		"Basic " + encode(key+":"):            "Basic <secret:API_KEY>",
		"password du@!mmy04 was refused":      "password <secret:DB> was refused",
		"MIIE4f9a1c77e2b3\n":                  "<secret:PRIVATE_KEY>\n",
	} {
		assert.Equal(t, want, set.Mask(text))
	}
	for _, user := range []string{"me@a.test", "me@ab.test", "me@abc.test"} {
		assert.Equal(t, []string{"API_KEY"}, NamesIn(set.Mask("Basic "+encode(user+":"+key))), user)
	}
	assert.Equal(t, "x <secr", set.Keep("x "+key, 7), "a credential is masked before the cut")
}

func TestShortValuesAreMaskedOnlyWhereTheyAreNamed(t *testing.T) {
	server := withEnv("API_KEY=test", "DB=postgres://app:1234@db.test")
	server.Command = []string{"server", "--password", "abc"}
	set := Find(server)
	for text, want := range map[string]string{
		`{"API_KEY": "test"} API_KEY=test`: `{"API_KEY": "<secret:API_KEY>"} API_KEY=<secret:API_KEY>`,
		"postgres://app:1234@db.test":      "postgres://app:<secret:DB>@db.test",
		"server --password abc":            "server --password <secret:password>",

		"GET api.test/app/1234 abc API_KEY=testing": "GET api.test/app/1234 abc API_KEY=testing",
	} {
		assert.Equal(t, want, set.Mask(text))
	}
	assert.Empty(t, set.Names())
}

func TestCommands(t *testing.T) {
	for command, want := range map[string]string{
		"--api-key|dummy-value|--token=abc|--name|some-name": "--api-key|<secret:api-key>|--token=<secret:token>|--name|some-name",
		"--header|Authorization:dummy-value":                 "--header|Authorization:<secret:Authorization>",
		"--header=X-Api-Key: abc|-H|Accept: text/plain":      "--header=X-Api-Key: <secret:X-Api-Key>|-H|Accept: text/plain",
		"env|DB_PASS=abc|MODE=fast":                          "env|DB_PASS=<secret:DB_PASS>|MODE=fast",
		"-c|exec server --token dummy-value --fast":          "-c|exec server --token <secret:c> --fast",
		"postgres://app:abc@db.test/x":                       "postgres://app:<secret:argument>@db.test/x",
		"AC0000000000000001/SK02:dummy4f9a1c77e2b3":          "<secret:argument>:<secret:argument_2>",
		"ZHVtbXk0ZjlhMWM3N2UyYg==":                           "<secret:argument>",

		"-y|server@1.2.0|/tmp/4f9a1c77e2b3/x|dist/4f9a1c77e2b3.js": "-y|server@1.2.0|/tmp/4f9a1c77e2b3/x|dist/4f9a1c77e2b3.js",
	} {
		words := strings.Split("program|"+command, "|")
		masked := Find(config.Server{Command: words}).MaskCommand(append([]string{"--"}, words...))
		assert.Equal(t, "--|program|"+want, strings.Join(masked, "|"))
	}
	overridden := Find(withEnv("API_KEY=dummy-second")).MaskCommand([]string{"--env", "API_KEY=dummy-first"})
	assert.Equal(t, []string{"--env", "API_KEY=<secret:API_KEY>"}, overridden)
}

func TestObserve(t *testing.T) {
	const signature = "AWS4-HMAC-SHA256 Credential=AKIADUMMY0000000001/20260101/us-east-1/s3/aws4_request, Signature=4f9a"
	for name, row := range map[string]struct {
		server   config.Server
		header   string
		verdicts map[string]string
	}{
		"a bearer token with any name": {withEnv("VENDOR=dummy-value"), "Authorization: Bearer dummy-value", map[string]string{"dummy-value": "fail"}},
		"a header for keys":            {withEnv("MAPS_KEY=dummy-value"), "X-Api-Key: dummy-value", map[string]string{"dummy-value": "fail"}},
		"a token with a prefix":        {withEnv("VENDOR=dummy-value"), `Authorization: Token token="dummy-value"`, map[string]string{"dummy-value": "fail"}},
		"another header":               {withEnv("TEAM=dummy-value"), "X-Project-Key: dummy-value", map[string]string{"dummy-value": "clear"}},
		"an issued token":              {withEnv("MODE=mock"), "Authorization: Bearer mock-token-1", map[string]string{"mock-token-1": "clear"}},
		"a user and a password": {
			withEnv("EMAIL=me@example.test", "VENDOR=dummy-value"), "Authorization: Basic " + encode("me@example.test:dummy-value"),
			map[string]string{"dummy-value": "fail", "me@example.test": "masked", encode("me@example.test:dummy-value"): "fail"},
		},
		"a user in a route": {
			withEnv("ACCOUNT=acme-corp", "VENDOR=dummy-value"), "Authorization: Basic " + encode("acme-corp:dummy-value"),
			map[string]string{"user acme-corp": "masked", "GET acme-corp.api.test/repos/acme-corp/issues": "clear"},
		},
		"a key as the user": {withEnv("VENDOR=dummy-value"), "Authorization: Basic " + encode("dummy-value:X"), map[string]string{"dummy-value": "fail"}},
		"a positional argument": {
			config.Server{Command: []string{"server", "account-1/key-id-1:dummy-value"}}, "Authorization: Basic " + encode("key-id-1:dummy-value"),
			map[string]string{"dummy-value": "fail", "key-id-1": "masked", "account-1": "clear"},
		},
		"a signature": {
			withEnv("REGION=us-east-1", "ID=AKIADUMMY0000000001"), "Authorization: " + signature,
			map[string]string{"AKIADUMMY0000000001": "masked", "us-east-1": "clear"},
		},
	} {
		set := Find(row.server)
		key, value, _ := strings.Cut(row.header, ": ")
		set.Observe(http.Header{key: {value}})
		for text, want := range row.verdicts {
			assert.Equal(t, want, verdict(set, text), "%s: %s", name, text)
		}
	}
}

func TestObserveWhileOthersMask(t *testing.T) {
	set := Find(withEnv("A=dummy-first", "B=dummy-second"))
	var group sync.WaitGroup
	for _, value := range []string{"dummy-first", "dummy-second", "dummy-first", "dummy-second"} {
		group.Go(func() {
			set.Observe(http.Header{"Authorization": {"Bearer " + value}})
			assert.Equal(t, "fail", verdict(set, value))
		})
	}
	group.Wait()
	assert.Equal(t, []string{"A", "B"}, set.Names())
}

func TestTheConfigDecides(t *testing.T) {
	const text = `server:
  command: [server, --own, dummy-flag]
  env: {CACHE_KEY: dummy-4f9a1c77, OWN: dummy-own, PLAIN: "a-${API_TOKEN}"}
  secrets: own
  not_secrets: cache_key`
	cfg, err := config.Parse("conform.yaml", []byte(text), func(string) (string, bool) { return "dummy-taken", true })
	require.NoError(t, err)
	set := Find(cfg.Server)
	set.Observe(http.Header{"Authorization": {"Bearer dummy-4f9a1c77"}})
	assert.Equal(t, "dummy-4f9a1c77 <secret:OWN> <secret:own> <secret:API_TOKEN>", set.Mask("dummy-4f9a1c77 dummy-own dummy-flag dummy-taken"))
	assert.Equal(t, []string{"API_TOKEN", "OWN", "own"}, set.Names())
	words := []string{"--env", "CACHE_KEY=dummy-4f9a1c77"}
	assert.Equal(t, words, set.MaskCommand(words))
}

func TestMaskingTwiceChangesNothing(t *testing.T) {
	set := Find(config.Server{Command: []string{"server", "--password", "password", "--token", "secret"}})
	assert.Equal(t, "a <secret:password>", set.Mask(set.Mask("a password")))
}

func TestDummyKeepsOnlyTheVendorsPrefix(t *testing.T) {
	set := Find(withEnv("A_KEY=sk_test_51c77e2b351c77e2b3", "B_TOKEN=my-own-passphrase-in-words"))
	assert.Regexp(t, `^sk_test_dummy-\w+$`, set.Dummy("A_KEY"))
	assert.Regexp(t, `^dummy-\w+$`, set.Dummy("B_TOKEN"))
	assert.NotEqual(t, set.Dummy("B_TOKEN"), set.Dummy("C_TOKEN"))
}

func FuzzANamedCredentialIsNeverShown(f *testing.F) {
	for _, seed := range []string{"", `"`, "é&<", "a b=c", "\\u003c", "%zz", "://a:b@", "\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, middle string) {
		value := "HIDDEN" + strings.ToValidUTF8(middle, "?") + "END"
		set := Find(withEnv("API_KEY=" + value))
		quoted, err := json.Marshal(value)
		require.NoError(t, err)
		assert.NotContains(t, set.Mask(value+" "+string(quoted)), "HIDDEN")
	})
}
