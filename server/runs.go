package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/stats"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

const maxPolicyBytes = 255

// runOptions are the only ones that cannot be gamed. A site has one way of being scored.
func runOptions(suite *store.Suite, task *worldgen.Task) (env.Options, error) {
	options := env.Options{Rules: grader.Strict, Feedback: env.Terminal, Shell: suite.Shell}
	if task.Behaviour().AsksRemedies {
		options.Rules = grader.Balanced
	}
	return options.For(task)
}

// playerOptions are those that an episode is played with. Runs of a suite share worlds, so a grade
// would be a hint for the next.
func playerOptions(episode *store.Episode) env.Options {
	options := episode.Options
	options.WithholdGrade = episode.Slot != nil
	return options
}

type runService struct {
	pb.UnimplementedRunServiceServer
	episodes *episodes
	stored   store.Runs
}

func orNoSuch(what string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return status.Errorf(codes.NotFound, "no such %s: check it against the list of %[1]ss", what)
	}
	return err
}

func (s *runService) CreateRun(ctx context.Context, request *pb.CreateRunRequest) (*pb.CreateRunResponse, error) {
	if len(request.Policy) > maxPolicyBytes || worldgen.Printable(request.Policy) != request.Policy {
		return nil, invalid(fmt.Errorf("policy must be one line of at most %d bytes", maxPolicyBytes))
	}
	if err := checkRequestID(request.RequestId); err != nil {
		return nil, err
	}
	run, err := s.stored.CreateRun(ctx, callerOf(ctx).Name, request.Suite, request.Policy, request.RequestId)
	switch {
	case errors.Is(err, store.ErrClosed):
		return nil, status.Error(codes.FailedPrecondition, "the suite is closed")
	case errors.Is(err, store.ErrFull):
		return nil, status.Error(codes.FailedPrecondition, "the suite has no attempts left; make a new one, which has new worlds")
	case err != nil:
		return nil, orNoSuch("suite", err)
	case run.Suite.Name != request.Suite || run.Policy != request.Policy:
		return nil, status.Error(codes.Aborted, "this request_id was already used for a run of another suite or policy")
	}
	described, err := s.describe(ctx, &run)
	return &pb.CreateRunResponse{Run: described}, err
}

func (s *runService) load(ctx context.Context, id string) (*store.Run, error) {
	run, err := s.stored.GetRun(ctx, callerOf(ctx).Name, id)
	return &run, orNoSuch("run", err)
}

func (s *runService) TakeEpisode(ctx context.Context, request *pb.TakeEpisodeRequest) (*pb.TakeEpisodeResponse, error) {
	if err := checkRequestID(request.RequestId); err != nil {
		return nil, err
	}
	// Each lost race is an episode that another worker took, so the run's size bounds this loop.
	for {
		reply, err := s.tryTake(ctx, callerOf(ctx), request)
		if !errors.Is(err, store.ErrConflict) {
			return reply, err
		}
	}
}

func (s *runService) tryTake(ctx context.Context, who *caller, request *pb.TakeEpisodeRequest) (*pb.TakeEpisodeResponse, error) {
	// The run is read first. If this request's own earlier try took the last episode, it is then found below.
	run, err := s.load(ctx, request.RunId)
	if err != nil {
		return nil, err
	}
	episode, err := s.stored.FindRunEpisode(ctx, who.Name, request.RequestId)
	isNew := errors.Is(err, store.ErrNotFound)
	switch {
	case isNew && (run.Ended || run.Taken == run.Suite.Size()):
		return &pb.TakeEpisodeResponse{}, nil
	case isNew:
		if episode, err = s.nextEpisode(run); err != nil {
			return nil, err
		}
	case err != nil:
		return nil, err
	case episode.Slot.Run != run.ID:
		return nil, status.Error(codes.Aborted, "this request_id was already used in another run")
	}

	access := s.episodes.access(who, who.nameOf(&episode))
	world, err := access.open(ctx, &episode, &progress{}, env.NeedsHost)
	if err == nil && isNew {
		episode.Digest = access.digest()
	}
	access.end()
	if err == nil && isNew {
		err = s.stored.CreateRunEpisode(ctx, who.Name, who.MaxEpisodes, episode, request.RequestId)
	}
	if err != nil && isNew {
		s.episodes.worlds.leave(access.cached, episode.ID)
	}
	switch {
	case errors.Is(err, store.ErrFull):
		return nil, errFull(who)
	case err != nil:
		return nil, err
	}
	_, first := env.Start(world, episode.Options)
	return &pb.TakeEpisodeResponse{Episode: started(who, world.Task, &episode, &first), Position: int32(episode.Slot.Position)}, nil
}

func (s *runService) nextEpisode(run *store.Run) (store.Episode, error) {
	name := run.Suite.WorldAt(run.Taken)
	task, err := s.episodes.worlds.tasks.Find(name.Task)
	if err != nil {
		return store.Episode{}, errAnotherWorld
	}
	options, err := runOptions(&run.Suite, task)
	return store.Episode{
		ID: store.NewEpisodeID(true), World: name, Options: options,
		Slot: &store.Slot{Run: run.ID, Position: run.Taken, WorldKey: run.Suite.WorldKey},
	}, err
}

func (s *runService) EndRun(ctx context.Context, request *pb.EndRunRequest) (*pb.EndRunResponse, error) {
	if err := s.stored.EndRun(ctx, callerOf(ctx).Name, request.RunId); err != nil {
		return nil, orNoSuch("run", err)
	}
	ended, err := s.GetRun(ctx, &pb.GetRunRequest{RunId: request.RunId})
	return &pb.EndRunResponse{Run: ended.GetRun()}, err
}

func (s *runService) GetRun(ctx context.Context, request *pb.GetRunRequest) (*pb.GetRunResponse, error) {
	run, err := s.load(ctx, request.RunId)
	if err != nil {
		return nil, err
	}
	described, err := s.describe(ctx, run)
	return &pb.GetRunResponse{Run: described}, err
}

func (s *runService) ListRuns(ctx context.Context, request *pb.ListRunsRequest) (*pb.ListRunsResponse, error) {
	runs, next, err := page(request.PageSize, func(limit int) ([]store.Run, error) {
		return s.stored.ListRuns(ctx, callerOf(ctx).Name, request.Suite, request.PageToken, limit)
	}, func(run *store.Run) string { return run.ID })
	reply := &pb.ListRunsResponse{Runs: make([]*pb.Run, len(runs)), NextPageToken: next}
	for i := 0; i < len(runs) && err == nil; i++ {
		reply.Runs[i], err = s.describe(ctx, &runs[i])
	}
	return reply, err
}

func (s *runService) describe(ctx context.Context, run *store.Run) (*pb.Run, error) {
	described := &pb.Run{
		Id: run.ID, Suite: suiteToProto(&run.Suite), Policy: run.Policy, Created: run.Created.Format(time.RFC3339),
		Size: int32(run.Suite.Size()), Taken: int32(run.Taken), Live: int32(run.Live), Complete: run.Complete(),
	}
	if !described.Complete {
		return described, nil
	}
	totals, err := s.stored.Totals(ctx, callerOf(ctx).Name, run.ID)
	var total int64
	for _, task := range run.Suite.Tasks {
		sums, n := totals[task], float64(run.Suite.Worlds)
		total += sums.Sum
		mean := float64(sums.Sum) / n
		variance := max(float64(sums.SumOfSquares)-n*mean*mean, 0) / max(n-1, 1)
		result := &pb.TaskResult{
			Task: task, Episodes: int32(run.Suite.Worlds), Worlds: int32(run.Suite.Worlds), Abandoned: int32(int64(run.Suite.Worlds) - sums.Graded),
			Mean: math.Round(mean) / 1e6, StandardDeviation: math.Round(math.Sqrt(variance)) / 1e6,
		}
		interval := stats.ScoreInterval(result.Mean, result.StandardDeviation, run.Suite.Worlds)
		result.Ci95, described.Results = interval[:], append(described.Results, result)
	}
	described.Mean = new(math.Round(float64(total)/float64(run.Suite.Size())) / 1e6)
	return described, err
}
