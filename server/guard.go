package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/rpc"
	"github.com/postmortem/postmortem/internal/store"
)

// guard stands around every call, and every operation of a batch or stream.
type guard struct{ logger *slog.Logger }

func (g guard) unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	defer g.contain(&err)
	// A batch's operations are measured one by one.
	if _, isBatch := request.(*pb.BatchRequest); !isBatch {
		if err := checkSize(request.(proto.Message)); err != nil {
			return nil, err
		}
	}
	return handle(ctx, request)
}

func (g guard) stream(impl any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer g.contain(&err)
	return handle(impl, stream)
}

func checkSize(request proto.Message) error {
	if size := proto.Size(request); size > rpc.MaxRequestBytes {
		return status.Errorf(codes.ResourceExhausted, "the request is %d bytes, over the limit of 1 MiB", size)
	}
	return nil
}

// contain is deferred. It turns a panic or an error into a status. A fault's cause goes to the
// log and not to the caller, since it might hold part of an answer.
func (g guard) contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
	if _, isStatus := status.FromError(*err); isStatus {
		return
	}
	switch {
	case errors.Is(*err, store.ErrNotFound):
		*err = status.Error(codes.NotFound, "no such episode: it was closed, has expired or never existed")
	case errors.Is(*err, store.ErrFull):
		*err = status.Error(codes.ResourceExhausted, "the server is at its limit of live episodes (--max-episodes); finish or close one, or try again later")
	case errors.Is(*err, context.Canceled), errors.Is(*err, context.DeadlineExceeded):
		*err = status.FromContextError(*err).Err()
	default:
		g.logger.Error("call failed", "cause", *err)
		*err = status.Error(codes.Internal, "internal error; the server's log has the cause")
	}
}

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }
