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

func (s *runService) TallyRun(ctx context.Context, request *pb.TallyRunRequest) (*pb.TallyRunResponse, error) {
	run, err := s.loadOpen(ctx, request.RunId)
	if err != nil {
		return nil, err
	}
	records, next, err := s.episodePage(ctx, run, s.replayPageSize(&run.Suite), request.PageToken)
	var (
		tallies []stats.Tally
		sites   stats.SiteTally
	)
	for i := range records {
		results, err := s.replay(ctx, &records[i])
		if err != nil {
			return nil, err
		}
		report := reportToProto(results[len(results)-1].Report)
		sites.Add(stats.SiteTallyOf(report))
		for _, tally := range stats.TallyOf(report) {
			tallies = stats.AddTally(tallies, tally)
		}
	}
	reply := stats.TallyReply(tallies, len(records), next)
	sites.Fill(reply)
	return reply, err
}

func (s *runService) CompareRuns(ctx context.Context, request *pb.CompareRunsRequest) (*pb.CompareRunsResponse, error) {
	var runs [2]*store.Run
	var scores [2][]float64
	for i, id := range []string{request.RunId, request.OtherRunId} {
		var err error
		if runs[i], err = s.loadOpen(ctx, id); err != nil {
			return nil, err
		} else if !runs[i].Complete() {
			return nil, status.Error(codes.FailedPrecondition, "only complete runs can be compared")
		} else if runs[i].Suite.Name != runs[0].Suite.Name {
			return nil, invalid(errors.New("the runs are of different suites, so they share no world"))
		} else if scores[i], err = s.scoresOf(ctx, runs[i]); err != nil {
			return nil, err
		}
	}
	reply, worlds := new(pb.CompareRunsResponse), runs[0].Suite.Worlds
	for i, task := range runs[0].Suite.Tasks {
		reply.Tasks = append(reply.Tasks, stats.Compare(task, scores[0][i*worlds:][:worlds], scores[1][i*worlds:][:worlds], 0).Proto())
	}
	reply.Overall = stats.Compare("all", scores[0], scores[1], 0).Proto()
	return reply, nil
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
