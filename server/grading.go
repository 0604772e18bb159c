package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/archive"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/proving/solution"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/inflight"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	filePageBytes = 2 << 20
	defaultBudget = 50
)

type graderService struct {
	pb.UnimplementedGraderServiceServer
	episodes *episodes
}

// revealEpisode is the only road from a request to a world's secrets. The record has no id unless the request gave one.
func (s *graderService) revealEpisode(ctx context.Context, ref *pb.WorldRef) (*store.Episode, *worldgen.World, error) {
	who, record := callerOf(ctx), new(store.Episode)
	err := who.require(store.Grader)
	switch byEpisode := ref.GetEpisodeId() != ""; {
	case err != nil:
	case byEpisode && !choosesWorld(ref):
		record, err = s.episodes.load(ctx, who, ref.EpisodeId)
	case !byEpisode && ref.GetTask() != "":
		record.World, _, err = s.episodes.worlds.nameWorld(ref)
	default:
		err = invalid(errors.New("the field world needs either an episode_id, or a task with its seed and split"))
	}
	if err != nil {
		return nil, nil, err
	}
	world, err := s.episodes.worldOf(ctx, record)
	return record, world, err
}

func (s *graderService) reveal(ctx context.Context, ref *pb.WorldRef) (*worldgen.World, []env.Action, error) {
	record, world, err := s.revealEpisode(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	history, err := actionsOf(ctx, record)
	return world, history, err
}

// revealWhole is for a call that goes through all of a world's files.
func (s *graderService) revealWhole(ctx context.Context, ref *pb.WorldRef) (*worldgen.World, []env.Action, error) {
	world, history, err := s.reveal(ctx, ref)
	if err == nil {
		callerOf(ctx).chargeForSite(world)
	}
	return world, history, err
}

func choosesWorld(ref *pb.WorldRef) bool {
	isTailored := len(ref.Techniques) > 0 || len(ref.ExcludeTechniques) > 0 || len(ref.Settings) > 0
	return ref.Task != "" || ref.Seed != nil || ref.Split != "" || isTailored
}

func (s *graderService) GetAnswerKey(ctx context.Context, request *pb.GetAnswerKeyRequest) (*pb.GetAnswerKeyResponse, error) {
	world, history, err := s.revealWhole(ctx, request.World)
	if err != nil {
		return nil, err
	}
	return answerKey(world, history), nil
}

func answerKey(world *worldgen.World, history []env.Action) *pb.GetAnswerKeyResponse {
	return &pb.GetAnswerKeyResponse{TruthDag: truthToProto(world), Digest: world.Digest(), History: historyToProto(history)}
}

func historyToProto(actions []env.Action) (history []*pb.RecordedAction) {
	for _, action := range actions {
		history = append(history, &pb.RecordedAction{Action: actionToProto(action), Error: action.Problem})
	}
	return history
}

func (s *graderService) ListFiles(ctx context.Context, request *pb.ListFilesRequest) (*pb.ListFilesResponse, error) {
	world, _, err := s.reveal(ctx, request.World)
	if err != nil {
		return nil, err
	}
	files := world.Host.Files()
	first, err := strconv.Atoi(cmp.Or(request.PageToken, "0"))
	if err != nil || first < 0 || first > len(files) {
		return nil, invalid(errors.New("page_token is not one that this world gave; send the last next_page_token, or none for the first page"))
	}
	page, size := new(pb.ListFilesResponse), 0
	for i := first; i < len(files); i++ {
		const metadataBytes = 128
		if size += len(files[i].Path) + len(files[i].Text) + metadataBytes; size > filePageBytes && i > first {
			page.NextPageToken = strconv.Itoa(i)
			break
		}
		page.Files = append(page.Files, fileToProto(world, &files[i]))
	}
	return page, nil
}

func (s *graderService) GetArchive(ctx context.Context, request *pb.GetArchiveRequest) (*pb.GetArchiveResponse, error) {
	world, _, err := s.revealWhole(ctx, request.World)
	if err != nil {
		return nil, err
	}
	// Its size is about the world's. The finished reply is counted like any other.
	claim, size := inflight.FromContext(ctx), world.Footprint()
	defer claim.ReleaseTemporary()
	if err := claim.GrowTemporarily(size); err != nil {
		return nil, err
	}
	var tar bytes.Buffer
	tar.Grow(size)
	if err := archive.WriteWorld(&tar, world); err != nil {
		return nil, err
	}
	return &pb.GetArchiveResponse{Tar: tar.Bytes()}, nil
}

func (s *graderService) GetSolution(ctx context.Context, request *pb.GetSolutionRequest) (*pb.GetSolutionResponse, error) {
	world, _, err := s.revealWhole(ctx, request.World)
	if err != nil {
		return nil, err
	}
	if !world.Task.Generated() {
		return nil, status.Error(codes.FailedPrecondition, "a task of real evidence has no worked solution")
	}
	solved, err := solution.Solve(world)
	if errors.Is(err, solution.ErrBudget) {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if err != nil {
		return nil, err
	}
	reply := &pb.GetSolutionResponse{FirstView: solved.FirstView, Budget: int32(world.Task.Budget), Task: world.Task.String()}
	for _, step := range solved.Steps {
		reply.Steps = append(reply.Steps, &pb.SolutionStep{Thought: step.Why, Action: actionToProto(step.Action), View: step.View})
	}
	return reply, nil
}

func defaultRules(truth *pb.TruthDAG) grader.Rules {
	if truth.GetEviction() != nil {
		return grader.Balanced
	}
	if task, err := taskOfScenario(truth.GetScenarioName()); err == nil {
		return grader.DefaultRules(task)
	}
	return grader.Strict
}

func (*graderService) Grade(_ context.Context, request *pb.GradeRequest) (*pb.GradeResponse, error) {
	rules, err := rulesFromProto(request.Rules)
	if err != nil {
		return nil, invalid(err)
	}
	rules = cmp.Or(rules, defaultRules(request.TruthDag))

	truth := truthFromProto(request.TruthDag)
	truth.Verdict, err = verdictFromProto(request.TruthDag.GetVerdict())
	if err := cmp.Or(err, checkEviction(truth, rules), grader.Validate(truth, rules)); err != nil {
		return nil, invalid(err)
	}
	submission := submissionFromProto(request.Submission, dialect.Offer{Remedies: truth.Eviction != nil}).Checked()
	if submission.Kind == env.Malformed {
		return nil, invalid(errors.New(submission.Problem))
	}
	budget, remaining := cmp.Or(int(request.Budget), defaultBudget), int(request.RemainingBudget)
	if remaining < 0 || remaining > budget {
		return nil, invalid(fmt.Errorf("the remaining budget is %d; it must be from 0 to the budget, %d", remaining, budget))
	}
	report := grader.Grade(truth, grader.Case{
		Pivots: submission.Pivots, Verdict: submission.Verdict, Remedies: submission.Remedies, Budget: budget, Remaining: remaining,
	}, rules)
	return &pb.GradeResponse{Report: reportToProto(&report), Rules: protoRules[rules]}, nil
}
