package server

import (
	"context"
	"slices"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/stats"
	"github.com/postmortem/postmortem/internal/proving/store"
)

func (s *runService) TallyRun(ctx context.Context, request *pb.TallyRunRequest) (*pb.TallyRunResponse, error) {
	run, err := s.loadOpen(ctx, request.RunId)
	if err != nil {
		return nil, err
	}
	records, next, err := s.episodePage(ctx, run, s.replayPageSize(&run.Suite), request.PageToken)
	onPage := len(records)
	if err == nil && request.PairedWith != "" {
		records, err = s.gradedInBoth(ctx, request, records)
	}
	if err != nil {
		return nil, err
	}
	var (
		tallies []stats.Tally
		sites   stats.SiteTally
		tallied int32
	)
	for i := range records {
		results, err := s.replay(ctx, &records[i])
		if err != nil {
			return nil, err
		}
		report := reportToProto(results[len(results)-1].Report)
		sites.Add(stats.SiteTallyOf(report))
		own := stats.TallyOf(report)
		if len(own) > 0 {
			tallied++
		}
		for _, tally := range own {
			tallies = stats.AddTally(tallies, tally)
		}
	}
	reply := stats.TallyReply(tallies, onPage, next)
	reply.TalliedEpisodes = tallied
	sites.Fill(reply)
	return reply, nil
}

// gradedInBoth keeps those of a page's episodes that have a grade, as the other run's in the same slot has.
func (s *runService) gradedInBoth(ctx context.Context, request *pb.TallyRunRequest, records []store.Episode) ([]store.Episode, error) {
	runs, err := s.loadPair(ctx, request.RunId, request.PairedWith)
	if err != nil {
		return nil, err
	}
	others, _, err := s.episodePage(ctx, runs[1], s.replayPageSize(&runs[1].Suite), request.PageToken)
	graded := map[int]bool{}
	for _, other := range others {
		graded[other.Slot.Position] = !other.Slot.Abandoned
	}
	return slices.DeleteFunc(records, func(e store.Episode) bool { return e.Slot.Abandoned || !graded[e.Slot.Position] }), err
}
