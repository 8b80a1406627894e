package retry

import (
	"encoding/json"
	"net/http"

	"github.com/mcpconform/conform/reference/fault"
)

// JSON is [Client.Do] with the body decoded into out. If out has a method Valid() bool, it must return true:
// an error that came with status 200 often decodes well, into empty fields. GraphQL errors in place of data are
// an error too. A write that is answered with 204 has succeeded, and leaves out as it was.
func (c *Client) JSON(req *http.Request, out any) error {
	got, err := c.do(req)
	if err != nil || got.head.StatusCode == http.StatusNoContent && writes(req) {
		return err
	}
	e := &fault.Error{Code: fault.UpstreamError, Advice: "Try again later."}
	if onlyErrors(got.body) {
		e.Message = "The API answered with errors and no data."
	} else {
		e.Cause = json.Unmarshal(got.body, out)
		if checked, ok := out.(interface{ Valid() bool }); e.Cause == nil && (!ok || checked.Valid()) {
			return nil
		}
		e.Message = "The API's response is not the JSON that was expected."
	}
	e.Detail = fault.FromResponse(got.head, got.body).Detail
	return conclude(req, e, true)
}

// onlyErrors reports whether a body is a GraphQL response that has errors, and no field with a value.
func onlyErrors(body []byte) bool {
	var response map[string]json.RawMessage
	var errors []json.RawMessage
	if json.Unmarshal(body, &response) != nil || json.Unmarshal(response["errors"], &errors) != nil || len(errors) == 0 {
		return false
	}
	for key, value := range response {
		var fields map[string]*json.RawMessage
		if key != "errors" && key != "extensions" && (key != "data" || json.Unmarshal(value, &fields) != nil) {
			return false
		}
		for _, field := range fields {
			if field != nil {
				return false
			}
		}
	}
	return true
}
