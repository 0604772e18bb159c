package cases

import (
	"context"

	"google.golang.org/grpc"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Register adds the case services to a server, which says whose each call is.
func (q *Queue) Register(services grpc.ServiceRegistrar, tenantOf func(context.Context) string) {
	s := service{queue: q, tenantOf: tenantOf}
	pb.RegisterCaseServiceServer(services, s)
	pb.RegisterCaseReviewServiceServer(services, s)
}

type service struct {
	pb.UnimplementedCaseServiceServer
	pb.UnimplementedCaseReviewServiceServer
	queue    *Queue
	tenantOf func(context.Context) string
}

func (s service) of(ctx context.Context) Tenant { return s.queue.For(s.tenantOf(ctx)) }

func (s service) GetHealth(ctx context.Context, _ *pb.GetHealthRequest) (*pb.GetHealthResponse, error) {
	return s.queue.Health(ctx), nil
}

func (s service) ListEvidence(ctx context.Context, request *pb.ListEvidenceRequest) (*pb.ListEvidenceResponse, error) {
	names, err := s.of(ctx).ListEvidence(request.Path)
	return &pb.ListEvidenceResponse{Names: names}, err
}

func (s service) CreateCase(ctx context.Context, request *pb.CreateCaseRequest) (*pb.CreateCaseResponse, error) {
	c, err := s.of(ctx).Create(ctx, request)
	if err != nil {
		return nil, err
	}
	note := &pb.CaseNote{Transport: c.ObsidianTransport, Path: c.NotePath}
	return &pb.CreateCaseResponse{CaseId: c.CaseId, Phase: c.Phase, Sources: c.Sources, Workspace: c.Workspace, Note: note}, nil
}

func (s service) GetCase(ctx context.Context, request *pb.GetCaseRequest) (*pb.GetCaseResponse, error) {
	c, err := s.of(ctx).Get(request.CaseId)
	return &pb.GetCaseResponse{Case: c}, err
}

func (s service) ListCases(ctx context.Context, _ *pb.ListCasesRequest) (*pb.ListCasesResponse, error) {
	return s.of(ctx).List()
}

func (s service) CancelCase(ctx context.Context, request *pb.CancelCaseRequest) (*pb.CancelCaseResponse, error) {
	c, err := s.of(ctx).Cancel(ctx, &pb.StopCaseRequest{CaseId: request.CaseId})
	return &pb.CancelCaseResponse{Case: c}, err
}

func (s service) RerunCase(ctx context.Context, request *pb.RerunCaseRequest) (*pb.RerunCaseResponse, error) {
	c, err := s.of(ctx).Rerun(&pb.ReanalyzeCaseRequest{CaseId: request.CaseId})
	return &pb.RerunCaseResponse{Case: c}, err
}

func (s service) StopCase(ctx context.Context, request *pb.StopCaseRequest) (*pb.StopCaseResponse, error) {
	c, err := s.of(ctx).Cancel(ctx, request)
	return &pb.StopCaseResponse{Case: c}, err
}

func (s service) ReanalyzeCase(ctx context.Context, request *pb.ReanalyzeCaseRequest) (*pb.ReanalyzeCaseResponse, error) {
	c, err := s.of(ctx).Rerun(request)
	return &pb.ReanalyzeCaseResponse{Case: c}, err
}

func (s service) DeleteCase(ctx context.Context, request *pb.DeleteCaseRequest) (*pb.DeleteCaseResponse, error) {
	return new(pb.DeleteCaseResponse), s.of(ctx).Delete(request)
}

func (s service) DismissFinding(ctx context.Context, request *pb.DismissFindingRequest) (*pb.DismissFindingResponse, error) {
	c, err := s.of(ctx).Dismiss(request)
	return &pb.DismissFindingResponse{Case: c}, err
}

func (s service) RestoreFinding(ctx context.Context, request *pb.RestoreFindingRequest) (*pb.RestoreFindingResponse, error) {
	c, err := s.of(ctx).Restore(request)
	return &pb.RestoreFindingResponse{Case: c}, err
}

func (s service) ListCaseEvents(ctx context.Context, request *pb.ListCaseEventsRequest) (*pb.ListCaseEventsResponse, error) {
	return s.of(ctx).Events(request)
}

func (s service) ListCaseTimeline(ctx context.Context, request *pb.ListCaseTimelineRequest) (*pb.ListCaseTimelineResponse, error) {
	return s.of(ctx).Timeline(request)
}

func (s service) GetCaseFile(ctx context.Context, request *pb.GetCaseFileRequest) (*pb.GetCaseFileResponse, error) {
	return s.of(ctx).File(request)
}
