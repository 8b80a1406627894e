package reply

import (
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// SignIns adds session cookies, and refresh tokens that work once, to the replies of a trial.
type SignIns struct {
	session Session

	mu    sync.Mutex
	spent map[string]bool
}

// NewSignIns begins with no refresh token spent.
func NewSignIns(session Session) *SignIns {
	return &SignIns{session: session, spent: map[string]bool{}}
}

// Respond is a [mockupstream.Responder].
func (s *SignIns) Respond(r *mockupstream.Request) mockupstream.Reply {
	if signsInByPassword(r) {
		return s.withCookie(r)
	}
	if s.variation().RefreshOnce && s.spends(r.Field("refresh_token")) {
		return mockupstream.JSON(http.StatusBadRequest, `{"error":"invalid_grant"}`) // RFC 6749, section 5.2
	}
	return s.session.Respond(r)
}

func (s *SignIns) variation() history.Replies {
	t := s.session.trial
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.options.Replies
}

// spends uses up a refresh token, and reports whether it had been used before.
func (s *SignIns) spends(token string) (again bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	again, s.spent[token] = s.spent[token], token != ""
	return again
}

var (
	signInPath    = regexp.MustCompile(`(?i)(log|sign)[-_]?[io]n\b|/(sessions?|auth|authenticate)/?$`)
	passwordField = regexp.MustCompile(`(?i)(password|passwd|pwd|secret|api_?key)"?\s*[:=]`)
)

func signsInByPassword(r *mockupstream.Request) bool {
	return r.Method == http.MethodPost && signInPath.MatchString(r.Path) &&
		passwordField.Match(r.Body) && !IsTokenRequest(r)
}

const cookieLifetime = time.Hour

// withCookie answers a sign-in. Its cookie counts as an access token, so it expires and is revoked as one is.
func (s *SignIns) withCookie(r *mockupstream.Request) mockupstream.Reply {
	// A cookie jar sends the old cookie along, which is no reason to refuse a sign-in.
	bare := *r
	bare.Header = r.Header.Clone()
	bare.Header.Del("Cookie")
	reply := s.session.Respond(&bare)
	if reply.Status >= http.StatusBadRequest || reply.Header == nil || reply.Header.Get("Set-Cookie") != "" {
		return reply
	}
	t := s.session.trial
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tokenEndpoint.matches(requestTarget(r)) {
		return reply // the config says that this reply holds the token
	}
	cookie, lifetime := fmt.Sprintf("session=cookie%06d", t.tokens.serial.Add(1)), cookieLifetime
	t.tokens.issued.Store(cookie, true)
	if t.options.TokenLifetime != 0 {
		lifetime = max(0, time.Duration(t.options.TokenLifetime)+time.Second-1).Truncate(time.Second)
		t.tokenEnds[cookie] = tokenEnd{t.options.now().Add(lifetime), history.TokenExpired}
	}
	reply.Header = reply.Header.Clone()
	reply.Header.Set("Set-Cookie", fmt.Sprintf("%s; Path=/; Max-Age=%.0f; HttpOnly", cookie, lifetime.Seconds()))
	return reply
}
