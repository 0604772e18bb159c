package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
)

// The episodes that one call replays. A site takes many times as long as a host.
const (
	regradePage     = 100
	siteRegradePage = 10
)

// loadOpen gives a run whose episodes the caller may see.
func (s *runService) loadOpen(ctx context.Context, id string) (*store.Run, error) {
	run, err := s.load(ctx, id)
	if err == nil && !run.Suite.Closed && !callerOf(ctx).has(store.Grader) {
		err = status.Error(codes.PermissionDenied, "until the suite is closed, only a grader sees a run's episodes")
	}
	return run, err
}

func (s *runService) episodePage(ctx context.Context, run *store.Run, size int32, token string) ([]store.Episode, string, error) {
	after, err := strconv.Atoi(cmp.Or(token, "-1"))
	if err != nil {
		return nil, "", invalid(errors.New("page_token is not one that this run gave"))
	}
	return page(size, func(limit int) ([]store.Episode, error) {
		return s.stored.ListRunEpisodes(ctx, callerOf(ctx).Name, run.ID, after, limit)
	}, func(e *store.Episode) string { return strconv.Itoa(e.Slot.Position) })
}

func (s *runService) replayPageSize(suite *store.Suite) int32 {
	if slices.ContainsFunc(suite.Tasks, s.isBreachTask) {
		return siteRegradePage
	}
	return regradePage
}

func (s *runService) isBreachTask(ref string) bool {
	task, err := s.episodes.worlds.tasks.Find(ref)
	return err == nil && task.Behaviour().AsksRemedies
}

func runEpisodeToProto(e *store.Episode) *pb.RunEpisode {
	return &pb.RunEpisode{
		Position: int32(e.Slot.Position), Task: e.World.Task, Index: int32(e.World.Seed), Steps: int32(e.Actions.Len()),
		Live: e.Slot.Live, Abandoned: e.Slot.Abandoned, Score: float64(e.Slot.Score) / 1e6,
	}
}

func (s *runService) ListRunEpisodes(ctx context.Context, request *pb.ListRunEpisodesRequest) (*pb.ListRunEpisodesResponse, error) {
	run, err := s.loadOpen(ctx, request.RunId)
	if err != nil {
		return nil, err
	}
	records, next, err := s.episodePage(ctx, run, request.PageSize, request.PageToken)
	reply := &pb.ListRunEpisodesResponse{NextPageToken: next}
	for i := range records {
		reply.Episodes = append(reply.Episodes, runEpisodeToProto(&records[i]))
	}
	return reply, err
}

// replay gives the first result, then each action's.
func (s *runService) replay(ctx context.Context, record *store.Episode) ([]env.Result, error) {
	world, err := s.episodes.worldOf(ctx, record)
	if err != nil {
		return nil, err
	}
	actions, err := record.Actions.Decode(ctx)
	if err != nil {
		return nil, err
	}
	results := make([]env.Result, 1+len(actions))
	var episode env.Episode
	episode, results[0] = env.Start(world, record.Options)
	for i, action := range actions {
		episode, results[i+1] = episode.Step(world, action)
	}
	return results, ctx.Err()
}

func (s *runService) GetRunEpisode(ctx context.Context, request *pb.GetRunEpisodeRequest) (*pb.GetRunEpisodeResponse, error) {
	run, err := s.loadOpen(ctx, request.RunId)
	if err != nil {
		return nil, err
	}
	records, err := s.stored.ListRunEpisodes(ctx, callerOf(ctx).Name, run.ID, int(request.Position)-1, 1)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 || records[0].Slot.Position != int(request.Position) {
		return nil, status.Error(codes.NotFound, "the run has handed out no episode at that position")
	}
	results, err := s.replay(ctx, &records[0])
	if err != nil {
		return nil, err
	}
	actions, err := records[0].Actions.Decode(ctx)
	if err != nil {
		return nil, err
	}
	reply := &pb.GetRunEpisodeResponse{Episode: runEpisodeToProto(&records[0]), First: resultToProto(&results[0]), Actions: historyToProto(actions)}
	reply.Rules = protoRules[records[0].Options.Rules]
	for i := range results[1:] {
		reply.Results = append(reply.Results, resultToProto(&results[1+i]))
	}
	if callerOf(ctx).has(store.Grader) {
		world, err := s.episodes.worldOf(ctx, &records[0])
		if err != nil {
			return nil, err
		}
		reply.TruthDag = truthToProto(world)
		if reply.Marks, err = markStored(ctx, world, &records[0]); err != nil {
			return nil, err
		}
	} else {
		reply.NoTruthReason = callerOf(ctx).whyNoTruth()
	}
	return reply, nil
}

// whyNoTruth is for a runner, who has no tenant on a server without authentication.
func (c *caller) whyNoTruth() string {
	if c.Name == "" {
		return "Answer keys are shown only to a grader. On this server, a grader's token is the GRADER_TOKEN that it was started with."
	}
	return "Answer keys are shown only to a grader, and this token is a runner's."
}

func (s *runService) RegradeRun(ctx context.Context, request *pb.RegradeRunRequest) (*pb.RegradeRunResponse, error) {
	run, err := s.load(ctx, request.RunId)
	if err != nil {
		return nil, err
	}
	records, next, err := s.episodePage(ctx, run, s.replayPageSize(&run.Suite), request.PageToken)
	reply := &pb.RegradeRunResponse{Checked: int32(len(records)), NextPageToken: next}
	for i := range records {
		record := &records[i]
		results, err := s.replay(ctx, record)
		if err != nil && !errors.Is(err, errAnotherWorld) {
			return nil, err
		}
		if err != nil || millionths(results[len(results)-1].Report) != record.Slot.Score || record.World != run.Suite.WorldAt(record.Slot.Position) {
			reply.Differing = append(reply.Differing, int32(record.Slot.Position))
		}
	}
	return reply, err
}
