package server

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

// dialectService adds the default episode, one for each token, to the typed services.
type dialectService struct {
	pb.UnimplementedDialectServiceServer
	environment *environmentService
	grading     *graderService
	stored      store.Episodes
}

func (*dialectService) Ping(context.Context, *pb.DialectServicePingRequest) (*pb.DialectServicePingResponse, error) {
	return &pb.DialectServicePingResponse{}, nil
}

func (s *dialectService) Reset(ctx context.Context, request *pb.DialectServiceResetRequest) (*pb.DialectServiceResetResponse, error) {
	started, err := s.environment.Reset(ctx, cmp.Or(request.Request, &pb.ResetRequest{}))
	if err != nil {
		return nil, err
	}
	return &pb.DialectServiceResetResponse{Response: started}, s.stored.SetDefault(ctx, callerOf(ctx).tokenID, started.EpisodeId)
}

func (s *dialectService) Step(ctx context.Context, request *pb.DialectServiceStepRequest) (_ *pb.DialectServiceStepResponse, err error) {
	step := cmp.Or(request.Request, &pb.StepRequest{})
	if step.EpisodeId, err = s.orDefault(ctx, step.EpisodeId, true); err != nil {
		return nil, err
	}
	stepped, err := s.environment.Step(ctx, step)
	return &pb.DialectServiceStepResponse{Result: stepped.GetResult()}, err
}

func (s *dialectService) State(ctx context.Context, request *pb.DialectServiceStateRequest) (*pb.DialectServiceStateResponse, error) {
	id, err := s.orDefault(ctx, request.EpisodeId, false)
	if err != nil {
		return nil, err
	}
	world, history, err := s.grading.revealWhole(ctx, &pb.WorldRef{EpisodeId: id})
	if err != nil {
		return nil, err
	}
	state := &pb.DialectServiceStateResponse{AnswerKey: answerKey(world, history)}
	for _, file := range world.Host.Files() {
		if file.Mode.Kind() != worldgen.Folder {
			state.Files = append(state.Files, fileToProto(world, &file))
		}
	}
	return state, nil
}

func (s *dialectService) orDefault(ctx context.Context, id string, toPlay bool) (string, error) {
	if id != "" {
		return id, nil
	}
	id, err := s.stored.Default(ctx, callerOf(ctx).tokenID, toPlay)
	if errors.Is(err, store.ErrNotFound) {
		return "", status.Error(codes.FailedPrecondition, "no episode is active; call POST /reset first")
	}
	return id, err
}
