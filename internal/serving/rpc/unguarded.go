package rpc

import (
	"context"
	"math"

	"google.golang.org/grpc"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

// NewUnguardedHub makes a hub that lets every call in, however much memory it takes.
func NewUnguardedHub() *Hub { return NewHub(openGuard{inflight.NewBudget(math.MaxInt)}, Options{}) }

// openGuard lets every call in.
type openGuard struct{ budget *inflight.Budget }

func (g openGuard) Identify(ctx context.Context) error {
	inflight.FromContext(ctx).Bind(g.budget, "")
	return nil
}

func (g openGuard) Unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	_ = g.Identify(ctx)
	return handle(ctx, request)
}

func (g openGuard) Stream(impl any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	_ = g.Identify(stream.Context())
	return handle(impl, stream)
}
