package upstream

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/issuer"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

// digestKey keeps a stored digest from being used to test guesses at a password.
var digestKey = []byte(rand.Text())

// Describe fills in what only the mock knows about an exchange: the kind of reply, and the state of its credential.
func (u *Upstream) Describe(e mockupstream.Exchange, into *history.Exchange) {
	note := reply.NoteOf(e.Reply)
	into.Stream, into.More, into.Declared, into.Demanded = reply.IsStream(e.Reply), note.More, note.Declared, note.Demanded
	if u.Identity != nil && u.Identity.Terms().Issuer != "" {
		into.CallerToken = u.Identity.Carries(&e.Request) && !u.Identity.Serves(&e.Request)
		into.Callers, into.ReplyCallers = issuer.CallersIn(into.URL+" "+into.Body), issuer.CallersIn(into.Reply)
	}
	into.RefreshGrant = into.TokenRequest && e.Request.Field("refresh_token") != ""
	var token string
	token, into.Token = u.replies.Token(&e.Request, e.Start)
	if credential := cmp.Or(token, e.Request.Header.Get("Authorization")); credential != "" {
		digest := hmac.New(sha256.New, digestKey)
		digest.Write([]byte(credential))
		into.Credential = hex.EncodeToString(digest.Sum(nil)[:6])
	}
}
