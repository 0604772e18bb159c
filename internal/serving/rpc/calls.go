package rpc

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

// smallReplyBytes is the most that a reply may take unasked. It is more than any call that changes
// something answers, apart from steps, which claim their room beforehand.
const smallReplyBytes = 64 << 10

// unaryMethod is a method that takes one request and gives one reply.
type unaryMethod struct {
	impl      any
	handler   grpc.MethodHandler
	intercept grpc.UnaryServerInterceptor
}

// call reads the request only once the interceptor has let the call in, so the interceptor sees an
// empty one. It gives the reply and its size, for which the claim then has room.
func (m *unaryMethod) call(ctx context.Context, claim *inflight.Claim, read func(into proto.Message) error) (reply proto.Message, size int, err error) {
	readLater := func(any) error { return nil }
	intercept := func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		return m.intercept(ctx, request, info, func(ctx context.Context, request any) (any, error) {
			if err := read(request.(proto.Message)); err != nil {
				return nil, err
			}
			answer, err := handle(ctx, request)
			if err != nil {
				return nil, err
			}
			reply = answer.(proto.Message)
			if size = proto.Size(reply); size > smallReplyBytes {
				err = claim.GrowTo(size)
			}
			return answer, err
		})
	}
	_, err = m.handler(m.impl, inflight.WithClaim(ctx, claim), readLater, intercept)
	return reply, size, err
}
