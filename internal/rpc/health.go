package rpc

import (
	"context"

	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// endingHealth is the standard health service, but for its watches, which end with the server
// and so do not hold up its shutdown.
type endingHealth struct {
	*health.Server
	ended  context.Context
	cancel context.CancelFunc
}

func newEndingHealth() *endingHealth {
	ended, cancel := context.WithCancel(context.Background())
	return &endingHealth{health.NewServer(), ended, cancel}
}

func (h *endingHealth) end() {
	h.Shutdown()
	h.cancel()
}

func (h *endingHealth) Watch(request *grpc_health_v1.HealthCheckRequest, stream grpc_health_v1.Health_WatchServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(h.ended, cancel)()
	if err := h.Server.Watch(request, watchStream{stream, ctx}); h.ended.Err() == nil {
		return err
	}
	return ErrShuttingDown
}

type watchStream struct {
	grpc_health_v1.Health_WatchServer
	ctx context.Context
}

func (w watchStream) Context() context.Context { return w.ctx }
