package server

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/stats"
	"github.com/postmortem/postmortem/internal/proving/store"
)

// loadPair gives two runs that the caller may compare.
func (s *runService) loadPair(ctx context.Context, idA, idB string) (runs [2]*store.Run, err error) {
	for i, id := range []string{idA, idB} {
		runs[i], err = s.loadOpen(ctx, id)
		switch {
		case err != nil:
			return runs, err
		case !runs[i].Complete():
			return runs, status.Error(codes.FailedPrecondition, "only complete runs can be compared")
		case runs[i].Suite.Name != runs[0].Suite.Name:
			return runs, invalid(errors.New("the runs are of different suites, so they share no world"))
		}
	}
	return runs, nil
}

func (s *runService) CompareRuns(ctx context.Context, request *pb.CompareRunsRequest) (*pb.CompareRunsResponse, error) {
	runs, err := s.loadPair(ctx, request.RunId, request.OtherRunId)
	if err != nil {
		return nil, err
	}
	if request.OnlyEvictions {
		return s.compareEvictions(ctx, runs, request.PageToken)
	}
	var scores [2][]float64
	for i, run := range runs {
		if scores[i], err = s.scoresOf(ctx, run); err != nil {
			return nil, err
		}
	}
	suite := &runs[0].Suite
	var tasks []stats.Pairs
	for i, task := range suite.Tasks {
		from, to := i*suite.Worlds, (i+1)*suite.Worlds
		tasks = append(tasks, stats.Pairs{Task: task, A: scores[0][from:to], B: scores[1][from:to]})
	}
	each, overall := stats.CompareTasks(tasks)
	return &pb.CompareRunsResponse{Tasks: stats.Protos(each), Overall: overall.Proto(), Differences: largestDifferences(runs, scores)}, nil
}

func largestDifferences(runs [2]*store.Run, scores [2][]float64) []*pb.WorldDifference {
	var worlds []*pb.WorldDifference
	for position, scoreA := range scores[0] {
		if scoreB := scores[1][position]; scoreA != scoreB {
			world := runs[0].Suite.WorldAt(position)
			worlds = append(worlds, &pb.WorldDifference{
				Task: world.Task, Index: int32(world.Seed),
				ScoreA: scoreA, PositionA: positionIfTaken(runs[0], position),
				ScoreB: scoreB, PositionB: positionIfTaken(runs[1], position),
			})
		}
	}
	return stats.LargestDifferences(worlds)
}

func positionIfTaken(run *store.Run, position int) *int32 {
	if position >= run.Taken {
		return nil
	}
	return new(int32(position))
}

func (s *runService) scoresOf(ctx context.Context, run *store.Run) ([]float64, error) {
	const pageSize = 1000
	scores := make([]float64, run.Suite.Size())
	for token := ""; ; {
		records, next, err := s.episodePage(ctx, run, pageSize, token)
		for i := range records {
			scores[records[i].Slot.Position] = runEpisodeToProto(&records[i]).Score
		}
		if token = next; err != nil || next == "" {
			return scores, err
		} else if err := callerOf(ctx).spend(10 * worldCost); err != nil {
			return nil, err
		}
	}
}
