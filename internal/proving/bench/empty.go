package bench

import (
	"context"
	"sync/atomic"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// emptyEnvironment does no work. It answers with recorded results in turn, so that it moves as
// many bytes as the real server, through the same transport code.
type emptyEnvironment struct {
	pb.UnimplementedEnvironmentServiceServer
	outcomes []*pb.Outcome
	sent     atomic.Uint64
}

type emptyDialect struct {
	pb.UnimplementedDialectServiceServer
	environment *emptyEnvironment
}

func newEmptyServices(ctx context.Context) (*rpc.Hub, error) {
	scripts, err := record(ctx, 300, job)
	if err != nil {
		return nil, err
	}
	empty := new(emptyEnvironment)
	for _, script := range scripts {
		for _, step := range script {
			empty.outcomes = append(empty.outcomes, &pb.Outcome{Kind: &pb.Outcome_Step{Step: &pb.StepResponse{Result: step.Result}}})
		}
	}
	hub := rpc.NewUnguardedHub()
	pb.RegisterEnvironmentServiceServer(hub, empty)
	pb.RegisterDialectServiceServer(hub, &emptyDialect{environment: empty})
	return hub, nil
}

func (e *emptyEnvironment) next() *pb.Outcome {
	return e.outcomes[e.sent.Add(1)%uint64(len(e.outcomes))]
}

func (e *emptyEnvironment) Step(context.Context, *pb.StepRequest) (*pb.StepResponse, error) {
	return e.next().GetStep(), nil
}

var emptyReset = &pb.Outcome{Kind: &pb.Outcome_ResetEpisode{ResetEpisode: &pb.ResetResponse{EpisodeId: "AS5LONG5AS5A5REAL5EPISODES"}}}

func (e *emptyEnvironment) Batch(_ context.Context, request *pb.BatchRequest) (*pb.BatchResponse, error) {
	outcomes := make([]*pb.Outcome, len(request.Operations))
	for i, operation := range request.Operations {
		if outcomes[i] = emptyReset; operation.GetStep() != nil {
			outcomes[i] = e.next()
		}
	}
	return &pb.BatchResponse{Outcomes: outcomes}, nil
}

func (e *emptyEnvironment) Play(stream pb.EnvironmentService_PlayServer) error {
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		if err := stream.Send(&pb.PlayResponse{Outcome: e.next()}); err != nil {
			return err
		}
	}
}

func (d *emptyDialect) Step(context.Context, *pb.DialectServiceStepRequest) (*pb.DialectServiceStepResponse, error) {
	return &pb.DialectServiceStepResponse{Result: d.environment.next().GetStep().GetResult()}, nil
}
