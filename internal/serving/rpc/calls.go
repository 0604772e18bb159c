package rpc

import (
	"cmp"
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

// smallReplyBytes is the most that a reply may take unasked. It is more than any call that changes
// something answers, apart from steps, which claim their room beforehand.
const smallReplyBytes = 64 << 10

// jsonCopies is how often a large reply is in memory on its way to JSON. So that one can always be
// had, the copies count only as far as an idle server has room.
const jsonCopies = 4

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
			size = proto.Size(reply)
			return answer, claimReply(claim, reply, size)
		})
	}
	_, err = m.handler(m.impl, inflight.WithClaim(ctx, claim), readLater, intercept)
	return reply, size, err
}

// claimReply does nothing for steps, which have claimed their room.
func claimReply(claim *inflight.Claim, reply proto.Message, size int) error {
	if size <= smallReplyBytes || claim.Holds(size) {
		return nil
	}
	if err := claim.GrowTo(size); err != nil || !claim.AsJSON {
		return err
	}
	err := protorange.Range(reply.ProtoReflect(), func(path protopath.Values) error {
		if text, isText := path.Index(-1).Value.Interface().(string); isText {
			size += inflight.EscapeBytes(text)
		}
		if step := path.Index(-1).Step; step.Kind() == protopath.MapIndexStep {
			size += inflight.EscapeBytes(step.MapIndex().String())
		}
		return nil
	})
	return cmp.Or(err, claim.GrowTo(max(size, min(jsonCopies*size, claim.AlwaysFits()))))
}
