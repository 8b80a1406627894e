package reply

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// IsTokenRequest reports whether a request asks for an OAuth access token.
func IsTokenRequest(r *mockupstream.Request) bool { return r.Field("grant_type") != "" }

// tokenFields are where replies hold an access token.
var tokenFields = []string{"access_token", "accessToken", "token"}

// tokenBook holds the access tokens that a run has issued.
type tokenBook struct {
	serial atomic.Int64
	issued sync.Map
}

// tokenEnd is when a token stops working, and its state from then on.
type tokenEnd struct {
	at    time.Time
	state history.TokenState
}

// issueToken answers a token request from its stub s, if it has one, and begins the life of the token in the reply.
func (t *trial) issueToken(r *mockupstream.Request, s *stub) mockupstream.Reply {
	var reply mockupstream.Reply
	if s != nil {
		reply = t.render(t.next(s))
	} else {
		reply = t.render(t.token(r))
	}
	reply.Note = Note{Declared: s != nil}
	// expires_in counts whole seconds.
	seconds := max(0, (time.Duration(t.options.TokenLifetime)+time.Second-1)/time.Second)
	if t.options.TokenLifetime != 0 {
		reply.Body = editObject(reply.Body, func(body map[string]any) { body["expires_in"] = int64(seconds) })
	}
	body, _ := sample.Decode(reply.Body)
	sample.Walk(body, func(path []string, value any) {
		if token, _ := value.(string); token != "" && slices.Contains(tokenFields, sample.NameAt(path)) {
			t.tokens.issued.Store(token, true)
			delete(t.tokenEnds, token) // a stub may give the same one again
			if t.options.TokenLifetime != 0 {
				t.tokenEnds[token] = tokenEnd{t.options.now().Add(seconds * time.Second), history.TokenExpired}
			}
		}
	})
	return reply
}

// token answers as RFC 6749, section 5.1, says, or in the shape that the recording or the OpenAPI file gives.
func (t *trial) token(r *mockupstream.Request) config.Reply {
	reply, described := t.api.reply(r, t.learned.Seed)
	if recorded, found := t.replay(r, target{}); found && recorded.Status == http.StatusOK && json.Valid(recorded.Body) {
		reply, described = config.Reply{Body: recorded.Body}, true
	}
	if !described || len(reply.Body) == 0 {
		reply = config.Reply{Status: http.StatusOK, Body: []byte("{}")}
	}
	serial := t.tokens.serial.Add(1)
	reply.Body = editObject(reply.Body, func(body map[string]any) {
		access := fmt.Sprintf("access%06d", serial)
		body["access_token"], body["refresh_token"] = access, fmt.Sprintf("refresh%06d", serial)
		body["token_type"], body["expires_in"] = "Bearer", sample.Named("expires_in", 0)
		if !IsTokenRequest(r) {
			body["token"], body["accessToken"] = access, access
		}
	})
	return reply
}

// carriedBy returns the issued token that a request carries in a header or in its query, or "".
func (b *tokenBook) carriedBy(r *mockupstream.Request) string {
	for _, values := range slices.AppendSeq(slices.Collect(maps.Values(r.Header)), maps.Values(r.Query)) {
		for word := range strings.FieldsSeq(strings.Join(values, " ")) {
			if _, issued := b.issued.Load(word); issued {
				return word
			}
		}
	}
	return ""
}

func (t *trial) stateOf(token string, at time.Time) history.TokenState {
	if end, ends := t.tokenEnds[token]; ends && !at.Before(end.at) {
		return end.state
	}
	return history.TokenValid
}

// refuseToken answers as RFC 6750, section 3.1, says.
func (t *trial) refuseToken(r *mockupstream.Request) (mockupstream.Reply, bool) {
	if t.stateOf(t.tokens.carriedBy(r), t.options.now()) == history.TokenValid {
		return mockupstream.Reply{}, false
	}
	reply := t.refusal(http.StatusUnauthorized)
	reply.Header.Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	return reply, true
}

// Reject refuses the request's token for the rest of the trial, if the mock issued it. A static key has no successor,
// and so keeps working.
func (s Session) Reject(r *mockupstream.Request) {
	t := s.trial
	t.mu.Lock()
	defer t.mu.Unlock()
	if token := t.tokens.carriedBy(r); token != "" && t.stateOf(token, t.options.now()) == history.TokenValid {
		t.tokenEnds[token] = tokenEnd{t.options.now(), history.TokenRejected}
	}
}

// Token returns the issued token that a request carried, if any, and its state when the request arrived.
func (s Session) Token(r *mockupstream.Request, arrived time.Time) (string, history.TokenState) {
	t := s.trial
	t.mu.Lock()
	defer t.mu.Unlock()
	if token := t.tokens.carriedBy(r); token != "" {
		return token, t.stateOf(token, arrived)
	}
	return "", ""
}
