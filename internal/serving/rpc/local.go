package rpc

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

// localConn calls handlers directly. It carries request metadata, but no reply headers or
// trailers, and ignores call options.
type localConn struct {
	guard   Guard
	methods map[string]localMethod

	// A call holds gate for reading, so closing it waits for the calls under way.
	gate   sync.RWMutex
	closed <-chan struct{}
}

type localMethod struct {
	impl   any
	unary  *unaryMethod
	stream grpc.StreamHandler
}

func newLocalConn(guard Guard, closed <-chan struct{}) *localConn {
	return &localConn{closed: closed, guard: guard, methods: map[string]localMethod{}}
}

func (c *localConn) register(desc *grpc.ServiceDesc, impl any) {
	prefix := "/" + desc.ServiceName + "/"
	for _, method := range desc.Methods {
		c.methods[prefix+method.MethodName] = localMethod{unary: &unaryMethod{impl, method.Handler, c.guard.Unary}}
	}
	for _, stream := range desc.Streams {
		c.methods[prefix+stream.StreamName] = localMethod{impl: impl, stream: stream.Handler}
	}
}

// enter admits a call, which must then release the gate.
func (c *localConn) enter(ctx context.Context) error {
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	select {
	case <-c.closed:
	default:
		if c.gate.TryRLock() {
			return nil
		}
	}
	return errShuttingDown
}

// wait is for after closed. It lets the calls under way finish, until ctx ends.
func (c *localConn) wait(ctx context.Context) {
	idle := make(chan struct{})
	go func() {
		c.gate.Lock()
		defer c.gate.Unlock()
		close(idle)
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

func incoming(ctx context.Context) context.Context {
	md, _ := metadata.FromOutgoingContext(ctx)
	return metadata.NewIncomingContext(ctx, md)
}

func (c *localConn) Invoke(ctx context.Context, name string, request, reply any, _ ...grpc.CallOption) error {
	method := c.methods[name]
	if method.unary == nil {
		return status.Errorf(codes.Unimplemented, "unknown method %s", name)
	}
	if err := c.enter(ctx); err != nil {
		return err
	}
	defer c.gate.RUnlock()
	claim, outlivesCall := ctx.Value(jsonReplyKey{}).(*inflight.Claim)
	if outlivesCall {
		claim.Release() // what an earlier call left
	} else {
		claim = new(inflight.Claim)
		defer claim.Release()
	}
	answer, _, err := method.unary.call(incoming(ctx), claim, func(into proto.Message) error {
		sent := request.(proto.Message)
		if err := CheckSize(sent, proto.Size(sent)); err != nil {
			return err
		}
		proto.Merge(into, sent)
		return nil
	})
	if err != nil {
		return err
	}
	proto.Merge(reply.(proto.Message), answer)
	return nil
}

func (c *localConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, name string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	method := c.methods[name]
	if method.stream == nil {
		return nil, status.Errorf(codes.Unimplemented, "unknown method %s", name)
	}
	info := &grpc.StreamServerInfo{FullMethod: name, IsClientStream: desc.ClientStreams, IsServerStream: desc.ServerStreams}
	claim := new(inflight.Claim)
	return newLocalStream(inflight.WithClaim(incoming(ctx), claim), c, func(stream grpc.ServerStream) error {
		defer claim.Release()
		return c.guard.Stream(method.impl, stream, info, method.stream)
	}), nil
}
