package server

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// CaseService is the investigator's part of the API. The serve command supplies it, so that this
// package holds no parser and no model client.
type CaseService interface {
	// Register adds a pb.CaseServiceServer and a pb.CaseReviewServiceServer, whose calls the server checks as it does its own.
	// tenantOf gives the empty name on a server without tenants. GetHealth has no tenant.
	Register(services grpc.ServiceRegistrar, tenantOf func(context.Context) string)
	// Close ends the work under way, and waits for it until ctx ends.
	Close(ctx context.Context)
}

func tenantOf(ctx context.Context) string { return callerOf(ctx).Name }

var errCasesOff = status.Error(codes.NotFound, "cases are off; start the server with --evidence-root DIR")

// casesOff is the case service of a server that was given none.
type casesOff struct {
	pb.UnimplementedCaseServiceServer
	pb.UnimplementedCaseReviewServiceServer
}

func (off casesOff) Register(services grpc.ServiceRegistrar, _ func(context.Context) string) {
	pb.RegisterCaseServiceServer(services, off)
	pb.RegisterCaseReviewServiceServer(services, off)
}

func (casesOff) Close(context.Context) {}

func (casesOff) GetHealth(context.Context, *pb.GetHealthRequest) (*pb.GetHealthResponse, error) {
	return &pb.GetHealthResponse{Ok: true}, nil
}

func (casesOff) ListEvidence(context.Context, *pb.ListEvidenceRequest) (*pb.ListEvidenceResponse, error) {
	return nil, errCasesOff
}

func (casesOff) CreateCase(context.Context, *pb.CreateCaseRequest) (*pb.CreateCaseResponse, error) {
	return nil, errCasesOff
}

func (casesOff) GetCase(context.Context, *pb.GetCaseRequest) (*pb.GetCaseResponse, error) {
	return nil, errCasesOff
}

func (casesOff) ListCases(context.Context, *pb.ListCasesRequest) (*pb.ListCasesResponse, error) {
	return nil, errCasesOff
}

func (casesOff) CancelCase(context.Context, *pb.CancelCaseRequest) (*pb.CancelCaseResponse, error) {
	return nil, errCasesOff
}

func (casesOff) RerunCase(context.Context, *pb.RerunCaseRequest) (*pb.RerunCaseResponse, error) {
	return nil, errCasesOff
}

func (casesOff) ReanalyzeCase(context.Context, *pb.ReanalyzeCaseRequest) (*pb.ReanalyzeCaseResponse, error) {
	return nil, errCasesOff
}

func (casesOff) StopCase(context.Context, *pb.StopCaseRequest) (*pb.StopCaseResponse, error) {
	return nil, errCasesOff
}

func (casesOff) DeleteCase(context.Context, *pb.DeleteCaseRequest) (*pb.DeleteCaseResponse, error) {
	return nil, errCasesOff
}

func (casesOff) DismissFinding(context.Context, *pb.DismissFindingRequest) (*pb.DismissFindingResponse, error) {
	return nil, errCasesOff
}

func (casesOff) RestoreFinding(context.Context, *pb.RestoreFindingRequest) (*pb.RestoreFindingResponse, error) {
	return nil, errCasesOff
}

func (casesOff) ListCaseEvents(context.Context, *pb.ListCaseEventsRequest) (*pb.ListCaseEventsResponse, error) {
	return nil, errCasesOff
}

func (casesOff) ListCaseTimeline(context.Context, *pb.ListCaseTimelineRequest) (*pb.ListCaseTimelineResponse, error) {
	return nil, errCasesOff
}

func (casesOff) GetCaseFile(context.Context, *pb.GetCaseFileRequest) (*pb.GetCaseFileResponse, error) {
	return nil, errCasesOff
}
