package eval

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Viewer is the reading half of RunService, over run files.
type Viewer struct {
	pb.UnimplementedRunServiceServer
	runs         []*indexedRun
	leaderboards []*pb.Leaderboard
	truth        TruthSource
}

// TruthSource gives a world's answer key, or else sentences that tell the caller why not.
type TruthSource func(ctx context.Context, worldKeyID string, play *pb.MarkCaseRequest) (_ *AnswerKey, whyNot string)

// AnswerKey is a world's truth, and the marks of a case that was submitted in it, if one was.
type AnswerKey struct {
	Truth *pb.TruthDAG
	Marks *pb.CaseMarks
}

// NewViewer serves the runs in the order given.
func NewViewer(runs []*Run, truth TruthSource) *Viewer {
	v := &Viewer{truth: truth}
	for i, name := range runNames(runs) {
		v.runs = append(v.runs, index(runs[i], name))
	}
	boards := leaderboards(v.runs)
	for i, title := range titles(boards) {
		v.leaderboards = append(v.leaderboards, v.describeLeaderboard(boards[i], title))
	}
	return v
}

func idAt(place int) string { return fmt.Sprint("file-", place+1) }

func (v *Viewer) idOf(run *indexedRun) string { return idAt(slices.Index(v.runs, run)) }

func (v *Viewer) find(id string) (*indexedRun, error) {
	for place, run := range v.runs {
		if idAt(place) == id {
			return run, nil
		}
	}
	return nil, status.Error(codes.NotFound, "no such run")
}

func (v *Viewer) describe(run *indexedRun) *pb.Run {
	described := &pb.Run{
		Id: v.idOf(run), Policy: run.name, File: run.Path,
		Size: int32(run.Size()), Taken: int32(len(run.Outcomes)), Complete: len(run.Outcomes) == run.Size(),
		Results: resultsOf(run.Settings, run.Tasks, run.Outcomes), Mean: run.meanOn(run.worlds), Errors: map[string]int32{},
		Suite: &pb.Suite{
			Name: run.title(), Tasks: run.Tasks, Worlds: int32(run.LastSeed - run.FirstSeed + 1), Split: run.Split, Shell: run.Shell,
			Settings: run.Overrides, Closed: true, WorldKeyId: run.WorldKeyID,
		},
	}
	if info, err := os.Stat(run.Path); err == nil {
		described.Created = info.ModTime().UTC().Format(time.RFC3339)
	}
	for _, o := range run.Outcomes {
		if o.Score == nil {
			described.Errors[o.Task]++
			described.FirstError = cmp.Or(described.FirstError, o.Error)
		}
	}
	return described
}

func (v *Viewer) describeLeaderboard(board leaderboard, title string) *pb.Leaderboard {
	described := &pb.Leaderboard{Title: title, Worlds: int32(len(board.worlds)), LeftOut: leftOutProtos(leftOut(board.runs...))}
	for place, run := range v.runs {
		if !board.has(run) && len(board.worlds) > 0 {
			described.Unranked = append(described.Unranked, &pb.UnrankedRun{RunId: idAt(place), Reason: board.whyWithout(run, place)})
		}
	}
	for _, run := range board.runs {
		described.Entries = append(described.Entries, &pb.LeaderboardEntry{
			RunId: v.idOf(run), Mean: run.meanOn(board.worlds),
			Results: resultsOf(run.Settings, board.runs[0].Tasks, run.outcomesOn(board.worlds...)),
		})
	}
	slices.SortStableFunc(described.Entries, func(a, b *pb.LeaderboardEntry) int { return cmp.Compare(b.GetMean(), a.GetMean()) })
	return described
}

// resultsOf sums up each of the tasks that has a score among the outcomes.
func resultsOf(settings Settings, tasks []string, outcomes []Outcome) (results []*pb.TaskResult) {
	settings.Tasks = tasks
	for i, summary := range Summarise(&settings, outcomes) {
		if summary.Mean != nil {
			results = append(results, summary.result(tasks[i]))
		}
	}
	return results
}

// result is for a summary that has a mean.
func (s TaskSummary) result(task string) *pb.TaskResult {
	result := &pb.TaskResult{
		Task: task, Rules: s.Rules, Episodes: int32(s.Episodes), Worlds: int32(s.Worlds), Mean: *s.Mean, Ci95: s.CI95[:],
		MeanRecall: s.MeanRecall, MeanPrecision: s.MeanPrecision, RightVerdictRate: s.RightVerdictRate,
	}
	if s.SiteSummary != nil {
		result.MeanFindings, result.MeanContainment = s.MeanFindings, s.MeanContainment
		result.EvictionRate, result.ObeyedRate = s.EvictionRate, s.ObeyedRate
	}
	return result
}

// ListRuns gives them all on one page.
func (v *Viewer) ListRuns(context.Context, *pb.ListRunsRequest) (*pb.ListRunsResponse, error) {
	reply := &pb.ListRunsResponse{Leaderboards: v.leaderboards}
	for _, run := range v.runs {
		reply.Runs = append(reply.Runs, v.describe(run))
	}
	return reply, nil
}

// GetRun implements the service.
func (v *Viewer) GetRun(_ context.Context, request *pb.GetRunRequest) (*pb.GetRunResponse, error) {
	run, err := v.find(request.RunId)
	if err != nil {
		return nil, err
	}
	return &pb.GetRunResponse{Run: v.describe(run)}, nil
}
