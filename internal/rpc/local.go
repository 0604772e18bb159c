package rpc

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// localConn calls handlers directly. It carries request metadata, but no reply headers or
// trailers, and ignores call options.
type localConn struct {
	unary   grpc.UnaryServerInterceptor
	stream  grpc.StreamServerInterceptor
	methods map[string]localMethod

	// A call holds gate for reading, so closing it waits for the calls under way.
	gate   sync.RWMutex
	closed atomic.Bool
}

type localMethod struct {
	impl   any
	unary  grpc.MethodHandler
	stream grpc.StreamHandler
}

func newLocalConn(unary grpc.UnaryServerInterceptor, stream grpc.StreamServerInterceptor) *localConn {
	return &localConn{unary: unary, stream: stream, methods: map[string]localMethod{}}
}

func (c *localConn) register(desc *grpc.ServiceDesc, impl any) {
	prefix := "/" + desc.ServiceName + "/"
	for _, method := range desc.Methods {
		c.methods[prefix+method.MethodName] = localMethod{impl: impl, unary: method.Handler}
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
	if c.closed.Load() || !c.gate.TryRLock() {
		return ErrShuttingDown
	}
	return nil
}

// close refuses new calls, and waits for those under way until ctx ends.
func (c *localConn) close(ctx context.Context) {
	if c.closed.Swap(true) {
		return
	}
	idle := make(chan struct{})
	go func() {
		c.gate.Lock() // for good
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
	decode := func(into any) error {
		proto.Merge(into.(proto.Message), request.(proto.Message))
		return nil
	}
	answer, err := method.unary(method.impl, incoming(ctx), decode, c.unary)
	if err != nil {
		return err
	}
	proto.Merge(reply.(proto.Message), answer.(proto.Message))
	return nil
}

func (c *localConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, name string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	method := c.methods[name]
	if method.stream == nil {
		return nil, status.Errorf(codes.Unimplemented, "unknown method %s", name)
	}
	if err := c.enter(ctx); err != nil {
		return nil, err
	}
	serverCtx, end := context.WithCancel(incoming(ctx))
	p := &pipe{ctx: serverCtx, requests: make(chan proto.Message), replies: make(chan proto.Message), ended: make(chan struct{})}
	info := &grpc.StreamServerInfo{FullMethod: name, IsClientStream: desc.ClientStreams, IsServerStream: desc.ServerStreams}
	go func() {
		defer c.gate.RUnlock()
		defer close(p.ended)
		defer end()
		p.err = c.stream(method.impl, serverEnd{p}, info, method.stream)
	}()
	return clientEnd{p}, nil
}

// pipe joins the two ends of a stream. As on a network stream, a sender must not change a
// message once it is sent.
type pipe struct {
	ctx               context.Context
	requests, replies chan proto.Message
	closeSend         sync.Once
	// err is the handler's result, readable once ended is closed.
	err   error
	ended chan struct{}
}

func (p *pipe) Context() context.Context { return p.ctx }

func (p *pipe) cancelled() error { return status.FromContextError(p.ctx.Err()).Err() }

type clientEnd struct{ *pipe }

func (c clientEnd) SendMsg(message any) error {
	select {
	case c.requests <- message.(proto.Message):
		return nil
	case <-c.ctx.Done():
		return io.EOF // RecvMsg tells why
	}
}

func (c clientEnd) RecvMsg(into any) error {
	select {
	case message := <-c.replies:
		proto.Merge(into.(proto.Message), message)
		return nil
	case <-c.ended:
		if c.err == nil {
			return io.EOF
		}
		return c.err
	}
}

func (c clientEnd) CloseSend() error {
	c.closeSend.Do(func() { close(c.requests) })
	return nil
}

func (clientEnd) Header() (metadata.MD, error) { return nil, nil }
func (clientEnd) Trailer() metadata.MD         { return nil }

type serverEnd struct{ *pipe }

func (s serverEnd) SendMsg(message any) error {
	select {
	case s.replies <- message.(proto.Message):
		return nil
	case <-s.ctx.Done():
		return s.cancelled()
	}
}

func (s serverEnd) RecvMsg(into any) error {
	select {
	case message, open := <-s.requests:
		if !open {
			return io.EOF
		}
		proto.Merge(into.(proto.Message), message)
		return nil
	case <-s.ctx.Done():
		return s.cancelled()
	}
}

func (serverEnd) SetHeader(metadata.MD) error  { return nil }
func (serverEnd) SendHeader(metadata.MD) error { return nil }
func (serverEnd) SetTrailer(metadata.MD)       {}
