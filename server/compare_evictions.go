package server

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/stats"
	"github.com/postmortem/postmortem/internal/proving/store"
)

// mostComparedSites bounds one call's work. The store keeps no evictions, so each site is made again.
const mostComparedSites = 300

func (s *runService) compareEvictions(ctx context.Context, runs [2]*store.Run) ([]*pb.TaskComparison, error) {
	suite := &runs[0].Suite
	breachTasks := slices.DeleteFunc(slices.Clone(suite.Tasks), func(task string) bool { return !s.isBreachTask(task) })
	if sites := len(breachTasks) * suite.Worlds; sites > mostComparedSites {
		return nil, status.Errorf(codes.FailedPrecondition,
			"a server compares evictions on up to %d sites, and this suite has %d; download both runs, and give the files to postmortem compare or postmortem view",
			mostComparedSites, sites)
	}
	var tasks []stats.Pairs
	for _, task := range breachTasks {
		pairs, first := stats.Pairs{Task: task}, slices.Index(suite.Tasks, task)*suite.Worlds
		for position := first; position < first+suite.Worlds; position++ {
			if err := s.addEvictions(ctx, &pairs, runs, position); err != nil {
				return nil, err
			}
		}
		tasks = append(tasks, pairs)
	}
	return stats.Protos(stats.CompareEvictions(tasks)), nil
}

// addEvictions adds the site at a position, unless a grade says that it was clean.
func (s *runService) addEvictions(ctx context.Context, pairs *stats.Pairs, runs [2]*store.Run, position int) error {
	var evicted [2]float64
	for i, run := range runs {
		records, err := s.stored.ListRunEpisodes(ctx, callerOf(ctx).Name, run.ID, position-1, 1)
		if err != nil {
			return err
		}
		if len(records) == 0 || records[0].Slot.Abandoned {
			continue
		}
		isClean, isEvicted, err := s.evictionIn(ctx, &records[0])
		if err != nil || isClean {
			return err
		}
		if isEvicted {
			evicted[i] = 1
		}
	}
	pairs.Add(evicted[0], evicted[1])
	return nil
}

// evictionIn takes an episode with a grade. Only its submitted case decides an eviction, so its commands are not run again.
func (s *runService) evictionIn(ctx context.Context, record *store.Episode) (isClean, isEvicted bool, err error) {
	callerOf(ctx).charge(worldCost)
	world, err := s.episodes.worldOf(ctx, record)
	if err != nil {
		return false, false, err
	}
	actions, err := record.Actions.Decode(ctx)
	if err != nil {
		return false, false, err
	}
	last := actions[max(len(actions)-1, 0):]
	report := reportToProto(env.Resume(world, record.Options, last).Grade())
	return len(world.Truth.Eviction.Footholds) == 0, report.GetEvicted(), ctx.Err()
}
