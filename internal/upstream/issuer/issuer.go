// Package issuer plays the identity provider of a server. It mints the tokens of the server's callers, and answers
// requests for discovery documents (RFC 8414, OpenID), keys (RFC 7517) and introspection (RFC 7662).
package issuer

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
)

const (
	lifetime = time.Hour
	// otherAudience is a resource that no server is.
	otherAudience = "https://other-resource.test/mcp"
	keyID         = "conform"
)

// signingKey is RSA because every verifier takes RS256. One key serves the whole process, since making it is slow.
var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // it fails only for a size that is too small
	return key
})

// Issuer is the identity provider that one server instance sees. It is safe for concurrent use.
type Issuer struct {
	now func() time.Time

	mu    sync.Mutex
	terms config.Auth
	// current holds the token that each caller uses for now, and minted all tokens by their text.
	current map[holder]*token
	minted  map[string]*token
}

type holder struct {
	caller int
	flaw   history.TokenFlaw
}

type token struct {
	holder
	text    string
	claims  map[string]any
	expires time.Time
}

// New returns an issuer that reads the server's clock with now.
func New(now func() time.Time) *Issuer {
	return &Issuer{now: now, current: map[holder]*token{}, minted: map[string]*token{}}
}

// Adopt sets the terms of the tokens from now on.
func (i *Issuer) Adopt(terms config.Auth) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.terms = terms
	clear(i.current)
}

// Terms returns what Adopt was given last. Their Issuer is empty until then.
func (i *Issuer) Terms() config.Auth {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.terms
}

// Subject is the name of a caller, counting from 1. Every claim that identifies the caller holds it. With three digits
// it is an id in a path, so all callers share their routes.
func Subject(caller int) string { return fmt.Sprintf("%s%03d", subjectPrefix, caller) }

const subjectPrefix = "conform-caller-"

var subjectPattern = regexp.MustCompile(subjectPrefix + `(\d+)`)

// CallersIn returns the callers whose names a text holds, in ascending order.
func CallersIn(text string) (callers []int) {
	for _, match := range subjectPattern.FindAllStringSubmatch(text, -1) {
		if caller, err := strconv.Atoi(match[1]); err == nil {
			callers = append(callers, caller)
		}
	}
	slices.Sort(callers)
	return slices.Compact(callers)
}

// Token returns a JWT for a caller. The same one is returned for half of its life, as a client would keep it.
func (i *Issuer) Token(caller int, flaw history.TokenFlaw) (string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	who, now := holder{caller, flaw}, i.now()
	if used := i.current[holder{caller, history.ExpiringToken}]; used != nil && flaw == history.LapsedToken {
		return used.text, nil
	}
	if held := i.current[who]; held != nil && held.expires.Sub(now) > lifetime/2 {
		return held.text, nil
	}
	t := &token{holder: who, expires: now.Add(lifetime)}
	switch flaw {
	case history.ExpiringToken:
		t.expires = now.Add(history.ExpiringLife)
	case history.ExpiredToken, history.LapsedToken:
		t.expires = now.Add(-history.PastLeeway)
	}
	var err error
	if t.claims, err = i.claims(t); err != nil {
		return "", err
	}
	if t.text, err = encode(t); err != nil {
		return "", err
	}
	i.current[who], i.minted[t.text] = t, t
	return t.text, nil
}

// encode gives a token the header and the signature that its flaw calls for.
func encode(t *token) (string, error) {
	signed, err := sign(t.claims)
	if err != nil || !t.forged() {
		return signed, err
	}
	// This has a true signature by the right key, of something else.
	other, err := sign(nil)
	if err != nil {
		return "", err
	}
	header, payload, signature := strings.Split(signed, ".")[0], strings.Split(signed, ".")[1], strings.Split(other, ".")[2]
	switch t.flaw {
	case history.Unsigned:
		header, signature = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","typ":"JWT"}`)), ""
	case history.UnknownKey:
		header = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"RS256","kid":"unknown","typ":"JWT"}`))
	}
	return header + "." + payload + "." + signature, nil
}

func (t *token) forged() bool {
	return t.flaw == history.BadSignature || t.flaw == history.Unsigned || t.flaw == history.UnknownKey
}

// claims are those of RFC 9068, with the other names under which providers give the scopes and the client.
func (i *Issuer) claims(t *token) (map[string]any, error) {
	subject, scope := Subject(t.caller), strings.Join(i.terms.Scopes, " ")
	claims := map[string]any{
		"iss": i.terms.Issuer, "aud": i.terms.Audience, "jti": rand.Text(),
		"sub": subject, "email": subject + "@example.test", "email_verified": true, "preferred_username": subject,
		"scope": scope, "scp": scope, "client_id": "conform", "azp": "conform",
	}
	if len(i.terms.Claims) > 0 {
		if err := json.Unmarshal(i.terms.Claims, &claims); err != nil {
			return nil, fmt.Errorf("server.auth.claims: %w", err)
		}
	}
	if t.caller > 1 {
		claims["sub"] = subject // the config's subject is the first caller
	}
	issued := t.expires.Add(-lifetime - time.Minute).Unix()
	claims["exp"], claims["iat"], claims["nbf"] = t.expires.Unix(), issued, issued
	if t.flaw == history.OtherAudience {
		claims["aud"] = otherAudience
	}
	return claims, nil
}

func sign(claims map[string]any) (string, error) {
	key := jose.SigningKey{Algorithm: jose.RS256, Key: jose.JSONWebKey{Key: signingKey(), KeyID: keyID}}
	signer, err := jose.NewSigner(key, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	payload, err := json.Marshal(claims)
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// tokenIn returns the minted token that a text holds, or nil.
func (i *Issuer) tokenIn(text string) *token {
	i.mu.Lock()
	defer i.mu.Unlock()
	for minted, t := range i.minted {
		if strings.Contains(text, minted) {
			return t
		}
	}
	return nil
}

// active reports whether the issuer stands by a token. One for another audience is genuine: only its resource can tell.
func (i *Issuer) active(t *token) bool {
	return t != nil && !t.forged() && i.now().Before(t.expires)
}
