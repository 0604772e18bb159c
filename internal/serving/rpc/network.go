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

// StreamBytes is the most that gRPC buffers for a stream whose handler is not reading: a window
// of requests, and about as much of replies.
const StreamBytes = 2 * streamWindowBytes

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

var errNotOneRequest = status.Error(codes.Internal, "this call takes exactly one request")

func (m *unaryMethod) serve(_ any, stream grpc.ServerStream) error {
	claim := new(inflight.Claim)
	defer claim.Release()
	reply, size, err := m.call(stream.Context(), claim, func(into proto.Message) error {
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
	return stream.SendMsg(&outgoing{reply, size, claim})
}

// claimEachMessage gives a stream a claim, which each request and its reply hold in turn.
func claimEachMessage(impl any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	claim := new(inflight.Claim)
	return handle(impl, &claimingStream{stream, inflight.WithClaim(stream.Context(), claim), claim, newRequestReader(stream, claim)})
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
}

func (s *claimingStream) Context() context.Context { return s.ctx }

func (s *claimingStream) RecvMsg(into any) error {
	s.claim.Release()
	return s.requests.receive(into.(proto.Message))
}

// SendMsg blocks if the client has stopped reading, and gRPC's buffers then fill.
func (s *claimingStream) SendMsg(message any) error {
	s.claim.Set(StreamBytes)
	defer s.claim.Release()
	reply := message.(proto.Message)
	return s.ServerStream.SendMsg(&outgoing{reply, proto.Size(reply), s.claim})
}
