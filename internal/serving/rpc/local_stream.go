package rpc

import (
	"context"
	"io"
	"iter"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

// localStream runs its handler as a coroutine of RecvMsg. Handing each message to another
// goroutine would wake another thread, which costs more than a step does.
//
// So the handler works only while the client waits for a reply, and must use the stream from its
// own goroutine. Both ends share a message once it is sent, and neither may change it.
type localStream struct {
	ctx  context.Context
	conn *localConn

	// running guards the coroutine, which gives a reply, or nil when it needs a request.
	running sync.Mutex
	resume  func() (proto.Message, bool)
	result  error

	queue    sync.Mutex
	requests []proto.Message
	sentAll  bool
	arrived  chan struct{}
}

func newLocalStream(ctx context.Context, conn *localConn, handle func(grpc.ServerStream) error) *localStream {
	ctx, end := context.WithCancel(ctx)
	s := &localStream{ctx: ctx, conn: conn, arrived: make(chan struct{}, 1)}
	var stop func()
	s.resume, stop = iter.Pull(func(yield func(proto.Message) bool) {
		defer end()
		if s.result = handle(handlerEnd{s, yield}); s.result == nil {
			s.result = io.EOF
		}
	})
	context.AfterFunc(ctx, func() {
		s.running.Lock()
		defer s.running.Unlock()
		stop()
	})
	return s
}

// handOver shares the message's fields in place of copying them.
func handOver(message proto.Message, into any) {
	target := into.(proto.Message).ProtoReflect()
	message.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		target.Set(field, value)
		return true
	})
}

func (s *localStream) Context() context.Context { return s.ctx }

func (s *localStream) cancelled() error { return status.FromContextError(s.ctx.Err()).Err() }

func (s *localStream) SendMsg(message any) error {
	if s.ctx.Err() != nil {
		return io.EOF // RecvMsg tells why
	}
	s.change(func() { s.requests = append(s.requests, message.(proto.Message)) })
	return nil
}

func (s *localStream) CloseSend() error {
	s.change(func() { s.sentAll = true })
	return nil
}

func (s *localStream) change(edit func()) {
	s.queue.Lock()
	edit()
	s.queue.Unlock()
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

func (s *localStream) RecvMsg(into any) error {
	for {
		reply, err := s.advance()
		if err != nil {
			return err
		}
		if reply != nil {
			handOver(reply, into)
			return nil
		}
		select {
		case <-s.arrived:
		case <-s.ctx.Done():
		case <-s.conn.closed:
		}
	}
}

func (s *localStream) advance() (proto.Message, error) {
	s.running.Lock()
	defer s.running.Unlock()
	if s.result != nil {
		return nil, s.result
	}
	if err := s.conn.enter(s.ctx); err != nil {
		return nil, err
	}
	defer s.conn.gate.RUnlock()
	reply, _ := s.resume()
	return reply, s.result
}

func (*localStream) Header() (metadata.MD, error) { return nil, nil }
func (*localStream) Trailer() metadata.MD         { return nil }

type handlerEnd struct {
	*localStream
	yield func(proto.Message) bool
}

func (h handlerEnd) SendMsg(message any) error {
	inflight.FromContext(h.ctx).Release() // the reply is the client's from here on
	if !h.yield(message.(proto.Message)) {
		return h.cancelled()
	}
	return nil
}

func (h handlerEnd) RecvMsg(into any) error {
	for {
		var request proto.Message
		h.queue.Lock()
		sentAll := h.sentAll
		if len(h.requests) > 0 {
			request, h.requests[0], h.requests = h.requests[0], nil, h.requests[1:]
		}
		h.queue.Unlock()
		switch {
		case request != nil:
			handOver(request, into)
			return nil
		case sentAll:
			return io.EOF
		case !h.yield(nil):
			return h.cancelled()
		}
	}
}

func (handlerEnd) SetHeader(metadata.MD) error  { return nil }
func (handlerEnd) SendHeader(metadata.MD) error { return nil }
func (handlerEnd) SetTrailer(metadata.MD)       {}
