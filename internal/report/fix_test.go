package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFixIsInTheServersLanguage(t *testing.T) {
	s := newSample("a").duplicate("a", "reset")
	s.Server.Program = "python3"
	r := s.report(Gate{})
	text := r.Explain(r.Results[1])
	assert.Contains(t, text, " In Python: ")
	assert.Contains(t, text, "\n      Code:   conform checks mutation.once --language python\n")

	page := render(t, r.writeHTML)
	assert.Regexp(t, `(?s)<dt>Python</dt>.*async def request\(.*<dt>Go</dt>`, page)
	assert.NotContains(t, page, "shop.ts")
}

func TestARetryByALibraryNamesItsSetting(t *testing.T) {
	s := newSample("a").duplicate("a", "reset")
	s.Histories[0].Exchanges[1].Products = "openai stainless-js"
	r := s.report(Gate{})
	assert.Contains(t, r.Explain(r.Results[1]), "Fix:    This SDK retries by default, writes too. Pass maxRetries: 0 for writes.")

	s = newSample("a").early("a")
	s.Histories[0].Exchanges[0].Products = "stainless-python"
	r = s.report(Gate{})
	assert.Contains(t, r.Explain(r.Results[1]), "pass max_retries=0 and retry in your own code.")
}

func TestAKeyThatChangesIsToldToBeReused(t *testing.T) {
	s := newSample("a").duplicate("a", "reset")
	s.Histories[0].Exchanges[1].Key, s.Histories[0].Exchanges[2].Key = "first", "second"
	r := s.report(Gate{})
	assert.Contains(t, r.fixFor(r.Results[1]), "reuse it in every retry")
	assert.NotContains(t, r.fixFor(r.Results[1]), "Retry a write only after 429")

	s.Histories[0].Exchanges[2].Key = "first"
	assert.NotContains(t, r.fixFor(r.Results[1]), "reuse")
}
