package reference

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
	"github.com/mcpconform/conform/reference/token"
)

// userHeader tells the media API on whose behalf the server acts.
const userHeader = "X-Media-User"

// api is the client of the media API.
type api struct {
	base   *url.URL
	client *retry.Client
	tokens *token.Source
}

// caller is who made a call.
type caller struct {
	// Key is the API key that the client sent. If it is empty, the server's own token is used.
	Key string
	// User is the subject of the client's OAuth token, if the server asks for one.
	User string
}

func callerOf(req *mcp.CallToolRequest) caller {
	if req.Extra == nil {
		return caller{}
	}
	who := caller{Key: req.Extra.Header.Get(KeyHeader)}
	if req.Extra.TokenInfo != nil {
		who.User = req.Extra.TokenInfo.UserID
	}
	return who
}

func newAPI(base *url.URL, client *retry.Client, accessToken, clientSecret string) *api {
	a := &api{base: base, client: client, tokens: token.NewSource(accessToken, nil)}
	if clientSecret != "" {
		a.tokens = token.NewSource(accessToken, func(ctx context.Context) (string, error) { return a.newToken(ctx, clientSecret) })
	}
	return a
}

func (a *api) get(ctx context.Context, who caller, path string, query url.Values, out any) error {
	req, err := a.request(ctx, http.MethodGet, path, query, nil)
	if err != nil {
		return err
	}
	return a.send(req, who, out)
}

func (a *api) jsonPost(ctx context.Context, path string, in any) (*http.Request, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	req, err := a.request(ctx, http.MethodPost, path, nil, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return req, nil
}

func (a *api) request(ctx context.Context, method, path string, query url.Values, body io.Reader) (*http.Request, error) {
	target := a.base.JoinPath(path)
	target.RawQuery = query.Encode()
	return http.NewRequestWithContext(ctx, method, target.String(), body)
}

// send authenticates the request. One that is sent again with a new token keeps its body and its idempotency key.
func (a *api) send(req *http.Request, who caller, out any) error {
	use := func(credential string) (err error) {
		signed := req.Clone(req.Context())
		if req.GetBody != nil {
			if signed.Body, err = req.GetBody(); err != nil {
				return err
			}
		}
		if who.User != "" {
			signed.Header.Set(userHeader, who.User)
		}
		if credential != "" {
			signed.Header.Set("Authorization", "Bearer "+credential)
		}
		return a.client.JSON(signed, out)
	}
	if who.Key != "" {
		return use(who.Key)
	}
	return a.tokens.Do(req.Context(), use)
}

type tokenReply struct {
	AccessToken string `json:"access_token"`
}

func (r tokenReply) Valid() bool { return r.AccessToken != "" }

func (a *api) newToken(ctx context.Context, clientSecret string) (string, error) {
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {"conform-reference"}, "client_secret": {clientSecret}}
	req, err := a.request(ctx, http.MethodPost, "oauth/token", nil, strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	retry.MarkRead(req)
	var reply tokenReply
	e := fault.From(a.client.JSON(req, &reply))
	if e == nil {
		return reply.AccessToken, nil
	}
	// Drop the token endpoint's message, since it may quote the client secret.
	e.Detail, e.Meta = "", nil
	e.Message = "No access token could be obtained. " + e.Message
	if e.Code == fault.InvalidArguments { // OAuth refuses bad credentials with 400
		e.Code, e.Advice = fault.AuthFailure, "Ask the user to check the client secret."
	}
	return "", e
}
