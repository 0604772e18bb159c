package eval

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/stats"
)

func (v *Viewer) pair(idA, idB string) (*pairing, error) {
	a, errA := v.find(idA)
	b, errB := v.find(idB)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	paired, err := pair(a.Run, b.Run)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return paired, nil
}

// TallyRun gives the whole run on one page.
func (v *Viewer) TallyRun(_ context.Context, request *pb.TallyRunRequest) (*pb.TallyRunResponse, error) {
	run, err := v.find(request.RunId)
	if err != nil {
		return nil, err
	}
	outcomes := run.Outcomes
	if request.PairedWith != "" {
		paired, err := v.pair(request.RunId, request.PairedWith)
		if err != nil {
			return nil, err
		}
		outcomes = paired.matchedOutcomes()
	}
	var tallies []stats.Tally
	for _, r := range recall(outcomes, func(t stats.Tally) (stats.Tally, bool) { return t, true }) {
		tallies = append(tallies, r.Tally)
	}
	reply, sites := stats.TallyReply(tallies, len(run.Outcomes), ""), tallySites(outcomes)
	reply.TalliedEpisodes = int32(len(slices.DeleteFunc(slices.Clone(outcomes), Outcome.lacksTallies)))
	sites.Fill(reply)
	return reply, nil
}

// CompareRuns gives what Compare does.
func (v *Viewer) CompareRuns(_ context.Context, request *pb.CompareRunsRequest) (*pb.CompareRunsResponse, error) {
	paired, err := v.pair(request.RunId, request.OtherRunId)
	if err != nil {
		return nil, err
	}
	compared := paired.compare()
	if request.OnlyEvictions {
		return &pb.CompareRunsResponse{Evictions: stats.Protos(compared.Evictions), UngradedSites: int32(compared.UngradedSites)}, nil
	}
	return &pb.CompareRunsResponse{
		Tasks: stats.Protos(compared.Tasks), Overall: compared.Overall.Proto(), Differences: paired.largestDifferences(),
		LeftOut: leftOutProtos(compared.LeftOut), DifferingSettings: paired.a.Differences(&paired.b.Settings),
	}, nil
}
