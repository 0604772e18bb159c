package server

import (
	"context"
	"slices"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/stats"
	"github.com/postmortem/postmortem/internal/proving/store"
)

// compareEvictions goes through one page of sites. The store keeps no evictions, so each site is made again.
func (s *runService) compareEvictions(ctx context.Context, runs [2]*store.Run, token string) (*pb.CompareRunsResponse, error) {
	suite := &runs[0].Suite
	tasks := slices.DeleteFunc(slices.Clone(suite.Tasks), func(task string) bool { return !s.isBreachTask(task) })
	counts, err := parseEvictionCounts(token, len(tasks), suite.Worlds)
	if err != nil {
		return nil, err
	}
	sites := len(tasks) * suite.Worlds
	for end := min(counts.Checked+siteRegradePage, sites); counts.Checked < end; counts.Checked++ {
		task, index := counts.Checked/suite.Worlds, counts.Checked%suite.Worlds
		position := slices.Index(suite.Tasks, tasks[task])*suite.Worlds + index
		hadIntruder, evicted, err := s.evictionsAt(ctx, runs, position)
		if err != nil {
			return nil, err
		}
		if hadIntruder {
			counts.Tasks[task][evicted[0]][evicted[1]]++
		}
	}
	reply := &pb.CompareRunsResponse{
		Evictions: stats.Protos(stats.CompareEvictions(counts.pairs(tasks))), CheckedSites: int32(counts.Checked), Sites: int32(sites),
	}
	if counts.Checked < sites {
		reply.NextPageToken = counts.token()
	}
	return reply, nil
}

// evictionsAt gives 1 for each run that evicted the intruder from the site at a position.
func (s *runService) evictionsAt(ctx context.Context, runs [2]*store.Run, position int) (hadIntruder bool, evicted [2]int, err error) {
	callerOf(ctx).charge(worldCost)
	suite := &runs[0].Suite
	// Neither run need have taken the site.
	world, err := s.episodes.worldOf(ctx, &store.Episode{World: suite.WorldAt(position), Slot: &store.Slot{WorldKey: suite.WorldKey}})
	if err != nil || len(world.Truth.Eviction.Footholds) == 0 {
		return false, evicted, err
	}
	for i, run := range runs {
		isEvicted, err := s.hasEvicted(ctx, run, position)
		if err != nil {
			return false, evicted, err
		}
		if isEvicted {
			evicted[i] = 1
		}
	}
	return true, evicted, ctx.Err()
}

// hasEvicted grades the submitted case alone. Nothing else decides an eviction, so the commands are not run again.
func (s *runService) hasEvicted(ctx context.Context, run *store.Run, position int) (bool, error) {
	records, err := s.stored.ListRunEpisodes(ctx, callerOf(ctx).Name, run.ID, position-1, 1)
	if err != nil || len(records) == 0 || records[0].Slot.Abandoned {
		return false, err
	}
	record := &records[0]
	world, err := s.episodes.worldOf(ctx, record)
	if err != nil {
		return false, err
	}
	actions, err := record.Actions.Decode(ctx)
	if err != nil {
		return false, err
	}
	last := actions[max(len(actions)-1, 0):]
	return reportToProto(env.Resume(world, record.Options, last).Grade()).GetEvicted(), nil
}
