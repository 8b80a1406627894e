package retry_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/mockupstream"
)

func TestErrorsInPlaceOfDataAreAFailure(t *testing.T) {
	for body, fails := range map[string]bool{
		`{"data":null,"errors":[{"message":"no"}]}`:                           true,
		`{"errors":[{"message":"no"}]}`:                                       true,
		`{"data":{"order":null},"errors":[{"message":"no"}],"extensions":{}}`: true,
		`{"data":{"a":1,"b":null},"errors":[{"message":"no b"}]}`:             false,
		`{"data":{"order":null},"errors":[]}`:                                 false,
		`{"valid":false,"errors":["line 3"]}`:                                 false,
		`[]`:                                                                  false,
	} {
		b := newBench(t, mockupstream.Fault{Status: 200, Body: []byte(body)})
		var out any
		assert.Equal(t, fails, b.JSON(b.request(t, http.MethodGet), &out) != nil, body)
	}
}
