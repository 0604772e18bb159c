package rpc

import (
	"cmp"
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

// forNetwork describes a service's unary methods as streams of one message each way, which are the
// same on the wire. gRPC would otherwise read and decode a request before any interceptor ran.
func forNetwork(desc *grpc.ServiceDesc, methods map[string]localMethod) *grpc.ServiceDesc {
	served := *desc
	served.Methods, served.Streams = nil, nil
	for _, method := range desc.Methods {
		unary := methods["/"+desc.ServiceName+"/"+method.MethodName].unary
		served.Streams = append(served.Streams, grpc.StreamDesc{StreamName: method.MethodName, Handler: unary.serve})
	}
	served.Streams = append(served.Streams, desc.Streams...)
	return &served
}

// callBytes is about what a call's goroutine and gRPC's own state take.
const callBytes = 12 << 10

var errNotOneRequest = status.Error(codes.Internal, "this call takes exactly one request")

func (m *unaryMethod) serve(_ any, stream grpc.ServerStream) error {
	claim := new(inflight.Claim)
	defer claim.Release()
	reply, size, err := m.call(stream.Context(), claim, func(into proto.Message) error {
		if err := claim.Grow(callBytes); err != nil {
			return err
		}
		requests := newRequestReader(stream, claim)
		switch err := requests.receive(into); {
		case errors.Is(err, io.EOF):
			return errNotOneRequest
		case err != nil:
			return err
		}
		if _, err := requests.nextLength(); !errors.Is(err, io.EOF) {
			return cmp.Or(err, errNotOneRequest)
		}
		return nil
	})
	if err != nil {
		return err
	}
	sent := &outgoing{message: reply, size: size}
	if size > uncountedReplyBytes {
		sent.unsent = newUnsentReplies(claim)
	}
	return stream.SendMsg(sent)
}

// claimEachMessage gives a stream a claim, which each request and its reply hold in turn.
func claimEachMessage(impl any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	claim := new(inflight.Claim)
	return handle(impl, &claimingStream{
		ServerStream: stream, ctx: inflight.WithClaim(stream.Context(), claim), claim: claim, requests: newRequestReader(stream, claim),
	})
}

// releaseAtEnd runs on the handler's own goroutine, which may outlive the call.
func releaseAtEnd(impl any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	defer inflight.FromContext(stream.Context()).Release()
	return handle(impl, stream)
}

type claimingStream struct {
	grpc.ServerStream
	ctx      context.Context
	claim    *inflight.Claim
	requests *requestReader
	unsent   *unsentReplies
}

func (s *claimingStream) Context() context.Context { return s.ctx }

func (s *claimingStream) RecvMsg(into any) error {
	s.claim.Release()
	return s.requests.receive(into.(proto.Message))
}

// SendMsg blocks once a window of replies lies unread. Counting those also bounds the streams on
// which a window of requests can pile up.
func (s *claimingStream) SendMsg(message any) error {
	if s.unsent == nil {
		s.unsent = newUnsentReplies(s.claim)
	}
	reply := message.(proto.Message)
	return s.ServerStream.SendMsg(&outgoing{reply, proto.Size(reply), s.unsent})
}
