// Package rpc serves gRPC services over the network and within the process, through the same
// interceptors.
package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

const (
	// Workers keep their grown stacks, which a goroutine per call would grow anew each time.
	streamWorkers = 64
	// A fixed window turns off gRPC's bandwidth probes, which cost a ping per request.
	connectionWindowBytes = 4 << 20
	// A stream's window is all that a client can send unasked. It widens for a request that has been admitted.
	streamWindowBytes = 64 << 10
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

// Options sets up a hub's network side. Its zero value works.
type Options struct {
	// IdleTimeout bounds a call, a silence on a stream, and a connection without calls.
	IdleTimeout time.Duration
	TLS         *tls.Config
}

// Guard stands around every call. It binds the call's inflight.Claim to a tenant.
type Guard interface {
	// Unary runs before the request has been read, and so sees an empty one.
	Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error)
	Stream(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error
	// Identify only binds the claim, or says why the caller may make no call.
	Identify(ctx context.Context) error
}

// NewHub makes a hub whose every call passes through the guard.
func NewHub(guard Guard, options Options) *Hub {
	draining, drain := context.WithCancel(context.Background())
	idle := max(cmp.Or(options.IdleTimeout, DefaultIdleTimeout), time.Second)
	h := &Hub{drain: drain, health: health.NewServer(), local: newLocalConn(guard, draining.Done())}
	settings := []grpc.ServerOption{
		grpc.ChainStreamInterceptor(claimEachMessage, endWhen(draining.Done(), idle), releaseAtEnd, guard.Stream),
		grpc.ForceServerCodecV2(codec{}),
		grpc.InTapHandle(h.boundCalls(idle)),
		grpc.MaxRecvMsgSize(MaxBatchBytes),
		grpc.MaxConcurrentStreams(maxStreamsPerConnection),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.StaticStreamWindowSize(streamWindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.ConnectionTimeout(10 * time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 2 * time.Minute, MaxConnectionIdle: idle}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
	if options.TLS != nil {
		settings = append(settings, grpc.Creds(credentials.NewTLS(options.TLS)))
	}
	h.network = grpc.NewServer(settings...)
	grpc_health_v1.RegisterHealthServer(h, h.health)
	reflection.Register(h.network)
	return h
}

// boundCalls gives a deadline to each call that is not a stream. An interceptor comes too late
// for that: reading a request, which a silent client never sends, heeds only the context made here.
func (h *Hub) boundCalls(limit time.Duration) tap.ServerInHandle {
	return func(ctx context.Context, info *tap.Info) (context.Context, error) {
		if deadline, set := ctx.Deadline(); h.local.methods[info.FullMethodName].unary != nil && (!set || time.Until(deadline) > limit) {
			ctx, _ = context.WithTimeout(ctx, limit) //nolint:govet,gosec // the call's end cancels it
		}
		return ctx, nil
	}
}

// SetReady sets what health checks of the whole server answer, until Leave.
func (h *Hub) SetReady(ready bool) {
	serving := grpc_health_v1.HealthCheckResponse_NOT_SERVING
	if ready {
		serving = grpc_health_v1.HealthCheckResponse_SERVING
	}
	h.health.SetServingStatus("", serving)
}

// Leave fails every health check from now on.
func (h *Hub) Leave() { h.health.Shutdown() }

// RegisterService implements grpc.ServiceRegistrar. Call it before serving.
func (h *Hub) RegisterService(desc *grpc.ServiceDesc, impl any) {
	h.local.register(desc, impl)
	h.network.RegisterService(forNetwork(desc, h.local.methods), impl)
	h.health.SetServingStatus(desc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
}

// Conn reaches the services with no socket and no encoding.
func (h *Hub) Conn() grpc.ClientConnInterface { return h.local }

// Serve accepts connections until Shutdown.
func (h *Hub) Serve(listener net.Listener) error { return h.network.Serve(listener) }

// Shutdown refuses new calls, ends streams between two messages, and waits for those under way, until ctx ends.
func (h *Hub) Shutdown(ctx context.Context) {
	h.Leave()
	h.drain()
	stop := context.AfterFunc(ctx, h.network.Stop)
	defer stop()
	h.network.GracefulStop()
	h.local.wait(ctx)
}
