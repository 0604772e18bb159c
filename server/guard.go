package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/inflight"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

// guard stands around every call: it says who may make it, counts it, and contains its faults.
type guard struct {
	logger   *slog.Logger
	callers  *callers
	metrics  *metrics
	inFlight *inflight.Budget
	// openWithoutToken counts the calls that anyone may make.
	openWithoutToken atomic.Int64
	// lastOutage is the second in which a store's error was last logged.
	lastOutage atomic.Int64
}

// admit gives no caller for a method that anyone may call.
func (g *guard) admit(ctx context.Context, method string) (who *caller, err error) {
	needs, listed := permissions[method]
	switch {
	case !listed:
		return nil, status.Error(codes.PermissionDenied, "this server does not offer "+method)
	case needs == anyone:
		return nil, nil
	}
	if who, err = g.identify(ctx); err != nil {
		return nil, err
	}
	if err := who.require(needs.role); err != nil || needs.cost == 0 {
		return who, err
	}
	return who, who.spend(needs.cost)
}

// identify also makes the call's memory its tenant's.
func (g *guard) identify(ctx context.Context) (*caller, error) {
	who, err := g.callers.identify(ctx)
	if err == nil {
		inflight.FromContext(ctx).Bind(g.inFlight, who.Name)
	}
	return who, err
}

// Identify is part of rpc.Guard.
func (g *guard) Identify(ctx context.Context) error {
	_, err := g.identify(ctx)
	return g.asStatus(err)
}

func (g *guard) count(who *caller, method string, err error) {
	tenant := ""
	if who != nil {
		tenant = who.Name
	}
	g.metrics.calls.WithLabelValues(tenant, path.Base(method), status.Code(err).String()).Inc()
}

// Unary is part of rpc.Guard.
func (g *guard) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	var who *caller
	defer func(start time.Time) {
		// For clients that cannot read a status's details without another library.
		if wait, given := retryinfo.Delay(err); given {
			_ = grpc.SetTrailer(ctx, metadata.Pairs("retry-after-ms", strconv.FormatInt(wait.Milliseconds(), 10))) // there is none in process
		}
		g.count(who, info.FullMethod, err)
		g.metrics.seconds.WithLabelValues(path.Base(info.FullMethod)).Observe(time.Since(start).Seconds())
	}(time.Now())
	defer g.contain(&err)
	if who, err = g.admit(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	if who == nil {
		leave, err := g.enter(ctx, nil)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	current := &call{who: who}
	defer current.end()
	return handle(context.WithValue(ctx, callKey{}, current), request)
}

// Stream leaves it to the handler to identify the caller again for each message, since a stream
// may outlive its token.
func (g *guard) Stream(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	var who *caller
	defer func() { g.count(who, info.FullMethod, err) }()
	defer g.contain(&err)
	if who, err = g.admit(stream.Context(), info.FullMethod); err != nil {
		return err
	}
	leave, err := g.enter(stream.Context(), who)
	if err != nil {
		return err
	}
	defer leave()
	return handle(impl, stream)
}

// contain is deferred. It turns a panic or an error into a status.
func (g *guard) contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
	*err = g.asStatus(*err)
}

// asStatus gives a fault's cause to the log and not to the caller, since it might hold part of an answer.
func (g *guard) asStatus(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return status.FromContextError(err).Err()
	case errors.Is(err, store.ErrUnavailable):
		if second := time.Now().Unix(); g.lastOutage.Swap(second) != second {
			g.logger.Error("a call could not reach the store", "cause", err)
		}
		return status.Error(codes.Unavailable, "the store is unavailable; the server's log has the cause")
	}
	g.logger.Error("call failed", "cause", err)
	return status.Error(codes.Internal, "internal error; the server's log has the cause")
}

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }
