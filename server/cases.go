package server

import (
	"context"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/cases"
)

// caseService gives the desk each caller's tenant.
type caseService struct {
	pb.UnimplementedCaseServiceServer
	desk *cases.Desk
}

func (s caseService) of(ctx context.Context) cases.Tenant { return s.desk.For(callerOf(ctx).Name) }

func (s caseService) GetHealth(ctx context.Context, _ *pb.GetHealthRequest) (*pb.GetHealthResponse, error) {
	return s.desk.Health(ctx), nil
}

func (s caseService) ListEvidence(ctx context.Context, request *pb.ListEvidenceRequest) (*pb.ListEvidenceResponse, error) {
	names, err := s.of(ctx).ListEvidence(request.Path)
	return &pb.ListEvidenceResponse{Names: names}, err
}

func (s caseService) CreateCase(ctx context.Context, request *pb.CreateCaseRequest) (*pb.CreateCaseResponse, error) {
	c, err := s.of(ctx).Create(ctx, request)
	if err != nil {
		return nil, err
	}
	note := &pb.CaseNote{Transport: c.ObsidianTransport, Path: c.NotePath}
	return &pb.CreateCaseResponse{CaseId: c.CaseId, Phase: c.Phase, Sources: c.Sources, Workspace: c.Workspace, Note: note}, nil
}

func (s caseService) GetCase(ctx context.Context, request *pb.GetCaseRequest) (*pb.GetCaseResponse, error) {
	c, err := s.of(ctx).Get(request.CaseId)
	return &pb.GetCaseResponse{Case: c}, err
}

func (s caseService) ListCases(ctx context.Context, _ *pb.ListCasesRequest) (*pb.ListCasesResponse, error) {
	return s.of(ctx).List()
}

func (s caseService) CancelCase(ctx context.Context, request *pb.CancelCaseRequest) (*pb.CancelCaseResponse, error) {
	c, err := s.of(ctx).Cancel(ctx, request.CaseId)
	return &pb.CancelCaseResponse{Case: c}, err
}

func (s caseService) RerunCase(ctx context.Context, request *pb.RerunCaseRequest) (*pb.RerunCaseResponse, error) {
	c, err := s.of(ctx).Rerun(request.CaseId)
	return &pb.RerunCaseResponse{Case: c}, err
}

func (s caseService) ListCaseEvents(ctx context.Context, request *pb.ListCaseEventsRequest) (*pb.ListCaseEventsResponse, error) {
	return s.of(ctx).Events(request)
}

func (s caseService) ListCaseTimeline(ctx context.Context, request *pb.ListCaseTimelineRequest) (*pb.ListCaseTimelineResponse, error) {
	return s.of(ctx).Timeline(request)
}

func (s caseService) GetCaseFile(ctx context.Context, request *pb.GetCaseFileRequest) (*pb.GetCaseFileResponse, error) {
	return s.of(ctx).File(request)
}
