package server

import (
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

func (s *environmentService) Batch(ctx context.Context, request *pb.BatchRequest) (*pb.BatchResponse, error) {
	who, rest := callerOf(ctx), request.Operations
	if len(rest) > rpc.MaxBatchOperations {
		return nil, rpc.ErrTooManyOperations
	}
	budget := newReplyBudget(ctx)
	if err := budget.expect(countResults(rest) * outcomeBytes); err != nil {
		return nil, err
	}
	if err := who.spend(who.costOf(rest...)); err != nil {
		return nil, err
	}
	outcomes := make([]*pb.Outcome, 0, len(rest))
	for len(rest) > 0 && budget.refusal == nil {
		together := independent(rest)
		outcomes = append(outcomes, s.run(ctx, who, budget, rest[:together])...)
		rest = rest[together:]
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if budget.lacksMemory() && !budget.changedAnything {
		return nil, budget.refusal // which clients know how to repeat
	}
	if len(rest) > 0 {
		outcomes = append(outcomes, slices.Repeat([]*pb.Outcome{failed(budget.refusal)}, len(rest))...)
	}
	return &pb.BatchResponse{Outcomes: outcomes}, nil
}

// countResults leaves out closes, whose outcomes are empty.
func countResults(operations []*pb.Operation) (count int) {
	for _, operation := range operations {
		if operation.GetClose() == nil {
			count++
		}
	}
	return count
}

// independent counts the leading operations that can be stored together: those on different episodes.
func independent(operations []*pb.Operation) int {
	seen := make(map[string]struct{}, len(operations))
	for i, operation := range operations {
		if operation.GetResetEpisode() != nil {
			continue
		}
		id := operation.GetStep().GetEpisodeId() + operation.GetClose().GetEpisodeId()
		if _, again := seen[id]; again && id != "" {
			return i
		}
		seen[id] = struct{}{}
	}
	return len(operations)
}

func (s *environmentService) Play(stream pb.EnvironmentService_PlayServer) error {
	for ctx := stream.Context(); ; {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		who, err := s.guard.callers.identify(ctx)
		if status.Code(err) == codes.Unauthenticated {
			return err
		}
		if err == nil {
			err = who.spend(who.costOf(request.Operation))
		}
		var outcome *pb.Outcome
		if err != nil {
			outcome = failed(s.guard.asStatus(err))
		} else {
			outcome = s.run(ctx, who, newReplyBudget(ctx), []*pb.Operation{request.Operation})[0]
		}
		if err := stream.Send(&pb.PlayResponse{Outcome: outcome}); err != nil {
			return err
		}
	}
}

// run takes operations on different episodes.
func (s *environmentService) run(ctx context.Context, who *caller, budget *replyBudget, operations []*pb.Operation) []*pb.Outcome {
	moves, playable := make([]move, len(operations)), make([]*move, 0, len(operations))
	for i, operation := range operations {
		if moves[i].Err = moves[i].read(who, s.episodes.worlds, operation); moves[i].Err == nil {
			playable = append(playable, &moves[i])
		}
	}
	s.episodes.play(ctx, who, budget, playable)

	outcomes := make([]*pb.Outcome, len(moves))
	for i := range moves {
		switch m := &moves[i]; {
		case m.Err != nil:
			outcomes[i] = failed(s.guard.asStatus(m.Err))
		case m.Kind == store.Create:
			outcomes[i] = &pb.Outcome{Kind: &pb.Outcome_ResetEpisode{ResetEpisode: started(who, m.task, &m.Episode, &m.result)}}
		case m.Kind == store.Append:
			outcomes[i] = &pb.Outcome{Kind: &pb.Outcome_Step{Step: &pb.StepResponse{Result: resultToProto(&m.result)}}}
		default:
			outcomes[i] = &pb.Outcome{Kind: &pb.Outcome_Close{Close: &pb.CloseResponse{}}}
		}
	}
	return outcomes
}

func (m *move) read(who *caller, worlds *worldCache, operation *pb.Operation) error {
	if err := rpc.CheckSize(operation, proto.Size(operation)); err != nil {
		return err
	}
	switch kind := operation.GetKind().(type) {
	case *pb.Operation_ResetEpisode:
		return m.readReset(who, worlds, kind.ResetEpisode)
	case *pb.Operation_Step:
		return m.readStep(kind.Step)
	case *pb.Operation_Close:
		return m.readClose(who, kind.Close)
	}
	return invalid(errors.New("the operation is empty; set reset, step or close"))
}

func failed(err error) *pb.Outcome {
	failure := status.Convert(err)
	wait, _ := retryinfo.Delay(err)
	return &pb.Outcome{Kind: &pb.Outcome_Error{Error: &pb.OperationError{
		Code: int32(failure.Code()), Message: failure.Message(), RetryAfterMs: int32(wait.Milliseconds()),
	}}}
}
