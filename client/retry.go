package client

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

// DefaultRetryFor outlasts a replica's or a database's restart.
const DefaultRetryFor = 30 * time.Second

const firstPause, longestPause = 25 * time.Millisecond, time.Second

// Retry calls a stub's method that is safe to repeat, such as c.Runs.EndRun, and repeats it while the
// server is unavailable or asks for a pause. The methods of Client and Episode use it themselves.
//
// A server that has never answered is taken for a wrong address, and is not waited for.
func Retry[Request, Reply any](
	ctx context.Context, c *Client, method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (Reply, error) {
	return retry(ctx, c, func() (Reply, error) { return method(ctx, request) })
}

func retry[T any](ctx context.Context, c *Client, call func() (T, error)) (T, error) {
	var giveUp time.Time
	for backoff := firstPause; ; backoff = min(2*backoff, longestPause) {
		reply, err := call()
		lost := status.Code(err) == codes.Unavailable
		if !lost && !c.answered.Load() {
			c.answered.Store(true)
		}
		if err == nil {
			return reply, nil
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(c.RetryFor)
		}
		wait, asked := retryinfo.Delay(err)
		// Spread out, so that callers who failed together do not return together.
		wait += backoff/2 + rand.N(backoff/2) //nolint:gosec // no secret
		if !asked && (!lost || !c.answered.Load()) || time.Now().Add(wait).After(giveUp) {
			return reply, err
		}
		select {
		case <-ctx.Done():
			return reply, err
		case <-time.After(wait):
		}
	}
}
