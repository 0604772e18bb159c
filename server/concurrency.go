package server

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"

	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

// An open gRPC call takes memory that no claim counts, and a client may open any number of connections.
const (
	maxStreamsPerTenant  = 16_384
	maxCallsWithoutToken = 1024
)

// concurrency is what a tenant has under way.
type concurrency struct {
	// workSlots bounds the calls that work on large worlds or run commands. Each may take tens of
	// megabytes, and more of them than there are cores would finish no sooner.
	workSlots chan struct{}
	streams   atomic.Int64
}

func newConcurrency() *concurrency {
	return &concurrency{workSlots: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
}

func (c *concurrency) takeSlot(ctx context.Context) error {
	select {
	case c.workSlots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *concurrency) freeSlot() { <-c.workSlots }

// enter counts a tenant's stream, or a call without a caller. The gateway's own calls are not counted.
func (g *guard) enter(ctx context.Context, who *caller) (leave func(), _ error) {
	if _, overNetwork := peer.FromContext(ctx); !overNetwork {
		return func() {}, nil
	}
	open, limit, what := &g.openWithoutToken, maxCallsWithoutToken, "calls that need no token"
	if who != nil {
		open, limit, what = &who.underWay.streams, max(maxStreamsPerTenant, who.MaxEpisodes), "streams"
	}
	if open.Add(1) > int64(limit) {
		open.Add(-1)
		return nil, retryinfo.Error(time.Second, codes.ResourceExhausted, fmt.Sprintf("too many %s are open: the limit is %d", what, limit))
	}
	return func() { open.Add(-1) }, nil
}
