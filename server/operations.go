package server

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

func (s *environmentService) Batch(ctx context.Context, request *pb.BatchRequest) (*pb.BatchResponse, error) {
	who, rest := callerOf(ctx), request.Operations
	if len(rest) > rpc.MaxBatchOperations {
		return nil, status.Errorf(codes.ResourceExhausted, "the batch has %d operations, over the limit of %d", len(rest), rpc.MaxBatchOperations)
	}
	if err := who.spend(who.costOf(rest...)); err != nil {
		return nil, err
	}
	outcomes, replyBytes := make([]*pb.Outcome, 0, len(rest)), 0
	for len(rest) > 0 && replyBytes <= rpc.MaxBatchReplyBytes {
		together := independent(rest)
		for _, outcome := range s.run(ctx, who, rest[:together]) {
			if replyBytes += roughSize(outcome); replyBytes > rpc.MaxBatchReplyBytes && outcome.GetStep() != nil {
				outcome = failed(status.Error(codes.ResourceExhausted, "the batch's reply reached the limit of 64 MiB; repeat this step with its step_index"))
			}
			outcomes = append(outcomes, outcome)
		}
		if rest = rest[together:]; ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	notRun := failed(status.Error(codes.ResourceExhausted, "not run: the batch's reply reached the limit of 64 MiB"))
	return &pb.BatchResponse{Outcomes: append(outcomes, slices.Repeat([]*pb.Outcome{notRun}, len(rest))...)}, nil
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

// roughSize counts the view and the tags exactly, since only they can make an outcome large.
func roughSize(outcome *pb.Outcome) int {
	seen := outcome.GetStep().GetResult().GetObservation()
	size := 4096 + len(seen.GetCurrentView())
	for label, value := range seen.GetTaggedEvidence() {
		size += len(label) + len(value)
	}
	return size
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
			outcome = s.run(ctx, who, []*pb.Operation{request.Operation})[0]
		}
		if err := stream.Send(&pb.PlayResponse{Outcome: outcome}); err != nil {
			return err
		}
	}
}

// run takes operations on different episodes.
func (s *environmentService) run(ctx context.Context, who *caller, operations []*pb.Operation) []*pb.Outcome {
	moves, playable := make([]move, len(operations)), make([]*move, 0, len(operations))
	for i, operation := range operations {
		if moves[i].Err = moves[i].read(who, s.episodes.worlds, operation); moves[i].Err == nil {
			playable = append(playable, &moves[i])
		}
	}
	s.episodes.play(ctx, who, playable)

	outcomes := make([]*pb.Outcome, len(moves))
	for i := range moves {
		switch m := &moves[i]; {
		case m.Err != nil:
			outcomes[i] = failed(s.guard.asStatus(m.Err))
		case m.Kind == store.Create:
			outcomes[i] = &pb.Outcome{Kind: &pb.Outcome_ResetEpisode{ResetEpisode: started(m.task, &m.Episode, &m.result)}}
		case m.Kind == store.Append:
			outcomes[i] = &pb.Outcome{Kind: &pb.Outcome_Step{Step: &pb.StepResponse{Result: resultToProto(&m.result)}}}
		default:
			outcomes[i] = &pb.Outcome{Kind: &pb.Outcome_Close{Close: &pb.CloseResponse{}}}
		}
	}
	return outcomes
}

func (m *move) read(who *caller, worlds *worldCache, operation *pb.Operation) error {
	if err := checkSize(operation); err != nil {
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

// prepareWorlds has the other cores make the worlds of the resets after this one, unless those
// take less time than handing them over.
func (e *episodes) prepareWorlds(who *caller, moves []*move, current int) {
	if moves[current].Kind != store.Create || len(moves) == 1 {
		return
	}
	cores := runtime.GOMAXPROCS(0)
	if current%cores != 0 {
		return
	}
	for _, m := range moves[current+1 : min(current+cores, len(moves))] {
		if m.Kind == store.Create && m.task.Generated() && m.task.Behaviour().SlowToMake {
			go func(name keyedWorld) {
				var err error // the reset itself reports it
				defer e.guard.contain(&err)
				_, err = e.worlds.get(who, name, new(*cachedWorld))
			}(keyedWorld{m.asked.World, who.WorldKey})
		}
	}
}

func failed(err error) *pb.Outcome {
	failure := status.Convert(err)
	wait, _ := rpc.RetryDelay(err)
	return &pb.Outcome{Kind: &pb.Outcome_Error{Error: &pb.OperationError{
		Code: int32(failure.Code()), Message: failure.Message(), RetryAfterMs: int32(wait.Milliseconds()),
	}}}
}
