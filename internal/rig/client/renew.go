package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

var errSessionLost = errors.New("HTTP 404 Not Found: the server does not know the session")

// isLost reports whether a 404 means that the session is gone. A 404 whose body answers the request may follow a call
// that did run, and that must not be sent twice. In that case a ping decides.
func (c *httpConnection) isLost(ctx context.Context, session string, x *exchange, body []byte) bool {
	if string(loosely[message](body).ID) != x.id {
		return true
	}
	id := fmt.Sprintf("%q", "ping-"+x.id)
	c.wire.expect(id, newExchange("ping"))
	status, _ := c.statusOf(ctx, http.MethodPost, session, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"method":"ping"}`, id))
	return status == http.StatusNotFound
}

// renew begins a new session in place of the lost one, unless another request has done so meanwhile.
func (c *httpConnection) renew(ctx context.Context, lost string) error {
	select {
	case c.renewing <- struct{}{}:
		defer func() { <-c.renewing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if *c.session.Load() != lost {
		return nil
	}
	c.renewals++
	initialize, x := c.initialize, newExchange(methodInitialize)
	initialize.ID = fmt.Appendf(nil, `"initialize-%d"`, c.renewals)
	data, err := json.Marshal(initialize)
	if err != nil {
		return err
	}
	c.wire.expect(string(initialize.ID), x)
	c.startExchange(ctx, x, data)
	select {
	case <-x.over:
	case <-ctx.Done():
		return ctx.Err()
	}
	switch {
	case x.response == nil:
		err = errors.New(x.failure)
	case x.response.failed():
		refusal, _ := resultOf(x.response, c.wire.tap.secrets)
		err = errors.New(refusal.Text)
	default:
		err = c.confirm(ctx)
	}
	if err != nil {
		return fmt.Errorf("the server ended the session, and did not begin another: %w", err)
	}
	return nil
}
