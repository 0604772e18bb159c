// Package rpc serves gRPC services over the network and within the process, through the same
// interceptors.
package rpc

import (
	"context"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
)

const (
	// Workers keep their grown stacks, which a goroutine per call would grow anew each time.
	streamWorkers = 64
	// A fixed window turns off gRPC's bandwidth probes, which cost a ping per request.
	windowBytes = 4 << 20
	// Calls beyond this on one connection wait for a place.
	maxStreamsPerConnection = 16_384
)

// errShuttingDown ends a stream, or refuses a call, once a shutdown has begun.
var errShuttingDown = status.Error(codes.Unavailable, "the server is shutting down")

// Hub is a gRPC server with standard health and reflection, and an in-process connection to it.
type Hub struct {
	network *grpc.Server
	health  *health.Server
	local   *localConn
	drain   context.CancelFunc
}

// NewHub makes a hub whose every call passes through the given interceptors.
func NewHub(unary grpc.UnaryServerInterceptor, stream grpc.StreamServerInterceptor) *Hub {
	draining, drain := context.WithCancel(context.Background())
	h := &Hub{
		drain: drain,
		network: grpc.NewServer(
			grpc.UnaryInterceptor(unary),
			grpc.ChainStreamInterceptor(endWhen(draining.Done()), stream),
			grpc.MaxRecvMsgSize(MaxBatchBytes),
			grpc.MaxConcurrentStreams(maxStreamsPerConnection),
			grpc.NumStreamWorkers(streamWorkers),
			grpc.StaticStreamWindowSize(windowBytes),
			grpc.StaticConnWindowSize(windowBytes),
			grpc.ConnectionTimeout(10*time.Second),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: 2 * time.Minute}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		),
		health: health.NewServer(),
		local:  newLocalConn(unary, stream, draining.Done()),
	}
	grpc_health_v1.RegisterHealthServer(h, h.health)
	reflection.Register(h.network)
	return h
}

// RegisterService implements grpc.ServiceRegistrar. Call it before serving.
func (h *Hub) RegisterService(desc *grpc.ServiceDesc, impl any) {
	h.network.RegisterService(desc, impl)
	h.local.register(desc, impl)
	h.health.SetServingStatus(desc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
}

// Conn reaches the services with no socket and no encoding.
func (h *Hub) Conn() grpc.ClientConnInterface { return h.local }

// Serve accepts connections until Shutdown.
func (h *Hub) Serve(listener net.Listener) error { return h.network.Serve(listener) }

// Shutdown refuses new calls, ends streams between two messages, and waits for those under way, until ctx ends.
func (h *Hub) Shutdown(ctx context.Context) {
	h.health.Shutdown()
	h.drain()
	stop := context.AfterFunc(ctx, h.network.Stop)
	defer stop()
	h.network.GracefulStop()
	h.local.wait(ctx)
}
