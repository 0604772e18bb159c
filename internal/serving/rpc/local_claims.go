package rpc

import (
	"context"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

// Claimer is the in-process connection. It lets a gateway count what it holds for a caller.
type Claimer interface {
	// NewClaim gives an empty claim of whoever ctx makes calls as, or says why they may not call.
	NewClaim(ctx context.Context) (*inflight.Claim, error)
}

func (c *localConn) NewClaim(ctx context.Context) (*inflight.Claim, error) {
	claim := new(inflight.Claim)
	return claim, c.guard.Identify(inflight.WithClaim(incoming(ctx), claim))
}

type jsonReplyKey struct{}

// ForJSONReply is for in-process calls, made one after another, whose replies are then written as JSON.
// The last one goes on holding its claim until release.
func ForJSONReply(ctx context.Context) (_ context.Context, release func()) {
	claim := &inflight.Claim{AsJSON: true}
	return context.WithValue(ctx, jsonReplyKey{}, claim), claim.Release
}
