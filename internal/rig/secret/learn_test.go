package secret

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/history"
)

const ownKey = "lk_live_7f3a9c1e55d2b8e4"

// requestOf reads "?query", "Header: value", or else a body.
func requestOf(text string) convention.Request {
	r := convention.Request{Host: "api.test", Header: http.Header{}}
	if query, is := strings.CutPrefix(text, "?"); is {
		r.Query, _ = url.ParseQuery(query)
	} else if name, value, is := strings.Cut(text, ": "); is {
		r.Header.Set(name, value)
	} else {
		r.Body = []byte(text)
	}
	return r
}

func TestLearn(t *testing.T) {
	// # stands for the value. The verdicts on a result that holds it are after one trial, and after a second.
	for request, want := range map[string]string{
		"Authorization: Bearer #":                        "fail fail",
		"Authorization: #":                               "fail fail",
		`Authorization: Token token="#"`:                 "fail fail",
		"Authorization: Basic " + encode("me:"+ownKey):   "fail fail",
		"Authorization: Basic " + encode(ownKey+":X"):    "fail fail",
		"X-Api-Key: #":                                   "fail fail",
		"?api_key=#":                                     "fail fail",
		"?apikey=#&signature=1":                          "fail fail",
		"grant_type=refresh_token&refresh_token=#":       "fail fail",
		`{"grant_type":"password","client_secret":"#"}`:  "fail fail",
		"X-Vendor-Token: #":                              "masked fail",
		"?key=#":                                         "masked fail",
		"?access_token=#":                                "masked fail",
		`{"auth":{"password":"#"}}`:                      "masked fail",
		"token=#":                                        "masked fail",
		"Cookie: theme=dark; session=#":                  "masked fail",
		"Cookie: workspace=#":                            "masked masked",
		"X-CSRF-Token: #":                                "masked masked",
		"X-Project-Key: #":                               "masked masked",
		"?pageToken=#":                                   "masked masked",
		`{"sellToken":"#"}`:                              "masked masked",
		"?token=#&expires=1":                             "masked masked",
		"?X-Amz-Security-Token=#&X-Amz-Signature=1":      "masked masked",
		"X-Amz-Security-Token: #":                        "masked masked",
		"Authorization: AWS4 Credential=#/s3, Signed=a1": "masked masked",
		"Idempotency-Key: #":                             "clear clear",
		`{"clientToken":"#"}`:                            "clear clear",
		"?cursor=#":                                      "clear clear",
		`{"title":"#"}`:                                  "clear clear",
	} {
		set := Find(config.Server{})
		var got []string
		for trial := range uint64(2) {
			for range 2 { // a retry is no second trial
				set.Learn(requestOf(strings.ReplaceAll(request, "#", ownKey)), trial)
			}
			got = append(got, verdict(set, "It failed with "+ownKey+"."))
		}
		assert.Equal(t, want, strings.Join(got, " "), request)
	}
}

func TestWhatConformSuppliedIsNoCredential(t *testing.T) {
	server := withEnv("CACHE_KEY=4f9a1c77e2b3")
	server.NotSecrets = []string{"CACHE_KEY", "app_key"}
	set := Find(server)
	set.Supply(`{"access_token":"access000001","next":"https://a.test/?a=1\u0026token=9c1e55%2Fd2b8e4aa"}`)
	for _, request := range []string{
		"Authorization: Bearer access000001", "Authorization: Bearer user_access000001",
		"Authorization: Basic " + encode("access000001:"), "?token=9c1e55/d2b8e4aa", "X-Api-Key: 4f9a1c77e2b3",
		"?app_key=" + ownKey, "?projectKey=PLATFORM", "Authorization: Bearer undefined",
	} {
		set.Learn(requestOf(request), 1)
		set.Learn(requestOf(request), 2)
	}
	const text = "access000001 9c1e55/d2b8e4aa 4f9a1c77e2b3 PLATFORM is undefined " + ownKey
	assert.Equal(t, text, set.Mask(text))
	assert.Empty(t, set.Names())
}

func TestOnlyAClearFieldMakesASettingACredential(t *testing.T) {
	for field, want := range map[string]string{"api_key": "fail", "key": "masked"} {
		for _, setting := range []string{"SHEET=" + ownKey, "SHEET_ID=" + ownKey} {
			set := Find(withEnv(setting))
			set.Learn(requestOf("?"+field+"="+ownKey), 1)
			set.Learn(requestOf("?"+field+"="+ownKey), 2)
			assert.Equal(t, want, verdict(set, ownKey), "%s as %s", setting, field)
		}
	}
}

func TestLearnedValuesHaveMasksOfTheirOwn(t *testing.T) {
	set := Find(withEnv("api_key=dummy-given", "VENDOR=dummy-setting"))
	for _, request := range []string{"?api_key=dummy-given", "?api_key=dummy-setting", "password=letmein"} {
		set.Learn(requestOf(request), 1)
	}
	assert.Equal(t, "<secret:api_key> <secret:VENDOR> password=<secret:password> letmein",
		set.Mask("dummy-given dummy-setting password=letmein letmein"))

	masks := map[string]bool{}
	for i := range 3 * fullyEncoded {
		value := fmt.Sprintf("%s/%04d", ownKey, i)
		set.Learn(requestOf("?api_key="+value), 1)
		masks[set.Mask(url.QueryEscape(value))] = true
		require.Equal(t, "fail", verdict(set, value))
	}
	assert.Len(t, masks, 3*fullyEncoded)
}

func TestRemaskReachesEarlierRecords(t *testing.T) {
	earlier := history.History{
		Route:  history.ParseRoute("GET api.test/" + ownKey + "/notes"),
		Stderr: ownKey[3:] + " was read\n",
		Calls: []history.Call{{
			ID: "2", Arguments: json.RawMessage(`{"a":"` + ownKey + `"}`), Result: &history.Result{Text: "Sent " + ownKey},
		}},
		Frames: []history.Frame{
			{Type: history.Notification, Raw: `{"key":"` + ownKey[:20]},
			{Type: history.Notification, Raw: `{"key":"` + ownKey[:10]},
			{Type: history.Response, ID: "2", Raw: "cut before the key"},
		},
		Exchanges: []history.Exchange{{Body: "note=" + encode(ownKey)}},
	}
	run := &history.Run{Histories: []history.History{earlier}, Tools: []history.Tool{{Healthy: &earlier}}}
	set := Find(config.Server{})
	assert.Same(t, run, Remask(set, run))

	set.Learn(requestOf("?api_key="+ownKey), 1)
	masked := Remask(set, run)
	saved, err := json.Marshal(masked)
	require.NoError(t, err)
	for _, part := range []string{"lk_live", "55d2b8e4", encode(ownKey)} {
		assert.NotContains(t, string(saved), part)
	}
	h, key := masked.Histories[0], []string{"api_key"}
	assert.Equal(t, [][]string{key, {"fragment"}, key, key, key},
		[][]string{h.Frames[0].Secrets, h.Frames[1].Secrets, h.Frames[2].Secrets, h.StderrSecrets, h.Exchanges[0].Secrets})
	assert.Equal(t, masked, Remask(set, masked))
	assert.Equal(t, "Sent "+ownKey, earlier.Calls[0].Result.Text, "others may still be reading the original")
	assert.Empty(t, earlier.Frames[2].Secrets)
}

func TestATokenWithAnEqualsSignIsLearnedWhole(t *testing.T) {
	const token = "ATCTT3xFfGN0a7f3a9c1e55d2b8e4_x=9A1B2C3D"
	for _, scheme := range []string{"Bearer ", "Key ", ""} {
		set := Find(config.Server{})
		set.Learn(requestOf("Authorization: "+scheme+token), 0)
		assert.Equal(t, "fail", verdict(set, "It failed with "+token+"."), scheme)
	}
}

func TestBesideAHeaderABareKeyIsData(t *testing.T) {
	for field, want := range map[string]string{"key": "masked", "token": "masked", "access_token": "fail"} {
		set, request := Find(config.Server{}), requestOf("?"+field+"="+ownKey)
		request.Header.Set("Authorization", "Bearer another-4f9a1c77e2")
		set.Learn(request, 1)
		set.Learn(request, 2)
		assert.Equal(t, want, verdict(set, "It failed with "+ownKey+"."), field)
	}
}

func TestLearnAddress(t *testing.T) {
	const value = "7312345678:AAH7f3a9c1e55d2b8e47f3a9c1e55d2b8e4"
	for address, want := range map[string]string{
		"/bot7312345678:#/getMe": "fail", "/services/T0/B0/#": "masked", "/weather?appid=#": "masked", "/items?cursor=#": "clear",
	} {
		_, secret, _ := strings.Cut(value, ":")
		parsed, err := url.Parse(strings.ReplaceAll(address, "#", secret))
		require.NoError(t, err)
		set := Find(config.Server{})
		set.LearnAddress(parsed.Path, parsed.Query(), 1)
		assert.Equal(t, want, verdict(set, "It failed with "+value+"."), address)
	}
}

func TestALongNameInAURLStaysReadable(t *testing.T) {
	const text = "UnassignIpv6Addresses listOpenInvoicesByDateV2"
	set := Find(config.Server{})
	set.LearnAddress("/listOpenInvoicesByDateV2", url.Values{"Action": {"UnassignIpv6Addresses"}}, 1)
	assert.Equal(t, text, set.Mask(text))
}
