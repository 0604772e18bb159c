package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/proving/stats"
)

// Viewer is the reading half of RunService, over run files.
type Viewer struct {
	pb.UnimplementedRunServiceServer
	Runs []*Run
	// Truth gives a world's answer key, or nil if it cannot be had or the caller may not see it.
	Truth func(ctx context.Context, worldKeyID string, world *pb.WorldRef) *pb.TruthDAG
}

func (v *Viewer) find(id string) (*Run, error) {
	if number, err := strconv.Atoi(strings.TrimPrefix(id, "file-")); err == nil && number >= 1 && number <= len(v.Runs) {
		return v.Runs[number-1], nil
	}
	return nil, status.Error(codes.NotFound, "no such run")
}

// title is equal for runs that belong on one leaderboard.
func (run *Run) title() string {
	parts := append([]string{fmt.Sprintf("%s, seeds %d–%d", run.Split, run.FirstSeed, run.LastSeed)}, run.Techniques...)
	for _, technique := range run.ExcludeTechniques {
		parts = append(parts, "without "+technique)
	}
	for _, name := range slices.Sorted(maps.Keys(run.Overrides)) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, run.Overrides[name]))
	}
	if run.Rules == "balanced" {
		parts = append(parts, "balanced rules")
	}
	return strings.Join(parts, ", ")
}

func (v *Viewer) describe(run *Run) *pb.Run {
	described := &pb.Run{
		Id: fmt.Sprint("file-", slices.Index(v.Runs, run)+1), Policy: fmt.Sprintf("%s (%s)", cmp.Or(run.Model, run.Policy), filepath.Base(run.Path)),
		Size: int32(run.Size()), Taken: int32(len(run.Outcomes)), Complete: true,
		Suite: &pb.Suite{
			Name: run.title(), Tasks: run.Tasks, Worlds: int32(run.LastSeed - run.FirstSeed + 1), Split: run.Split, Shell: run.Shell,
			Settings: run.Overrides, Closed: true, WorldKeyId: run.WorldKeyID,
		},
	}
	if info, err := os.Stat(run.Path); err == nil {
		described.Created = info.ModTime().UTC().Format(time.RFC3339)
	}
	for i, summary := range Summarise(&run.Settings, run.Outcomes) {
		if summary.Mean != nil {
			described.Results = append(described.Results, summary.result(run.Tasks[i]))
		}
	}
	return described
}

// result is for a summary that has a mean.
func (s TaskSummary) result(task string) *pb.TaskResult {
	result := &pb.TaskResult{
		Task: task, Episodes: int32(s.Episodes), Mean: *s.Mean, Ci95: s.CI95[:],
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
	reply := new(pb.ListRunsResponse)
	for _, run := range v.Runs {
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

func (run *Run) episodeAt(position int) *pb.RunEpisode {
	o := run.Outcomes[position]
	return &pb.RunEpisode{
		Position: int32(position), Task: o.Task, Index: int32(o.Seed - run.FirstSeed), Seed: &o.Seed, Steps: int32(o.StepCount), Abandoned: o.Score == nil, Score: *cmp.Or(o.Score, new(0.0)), Error: o.Error,
	}
}

// ListRunEpisodes goes in the file's order.
func (v *Viewer) ListRunEpisodes(_ context.Context, request *pb.ListRunEpisodesRequest) (*pb.ListRunEpisodesResponse, error) {
	run, err := v.find(request.RunId)
	if err != nil {
		return nil, err
	}
	from, _ := strconv.Atoi(request.PageToken)
	reply, position := new(pb.ListRunEpisodesResponse), max(0, from)
	for ; position < len(run.Outcomes) && len(reply.Episodes) < 1000; position++ {
		reply.Episodes = append(reply.Episodes, run.episodeAt(position))
	}
	if position < len(run.Outcomes) {
		reply.NextPageToken = strconv.Itoa(position)
	}
	return reply, nil
}

// TallyRun gives the whole run on one page.
func (v *Viewer) TallyRun(_ context.Context, request *pb.TallyRunRequest) (*pb.TallyRunResponse, error) {
	run, err := v.find(request.RunId)
	if err != nil {
		return nil, err
	}
	var tallies []stats.Tally
	for _, r := range recall(run.Outcomes, func(t stats.Tally) (stats.Tally, bool) { return t, true }) {
		tallies = append(tallies, r.Tally)
	}
	reply, sites := stats.TallyReply(tallies, len(run.Outcomes), ""), tallySites(run.Outcomes)
	sites.Fill(reply)
	return reply, nil
}

// CompareRuns implements the service.
func (v *Viewer) CompareRuns(_ context.Context, request *pb.CompareRunsRequest) (*pb.CompareRunsResponse, error) {
	a, errA := v.find(request.RunId)
	b, errB := v.find(request.OtherRunId)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	tasks, overall, err := Compare(a, b)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	reply := &pb.CompareRunsResponse{Overall: overall.Proto()}
	for _, task := range tasks {
		if task.Pairs > 0 {
			reply.Tasks = append(reply.Tasks, task.Proto())
		}
	}
	return reply, nil
}

// GetRunEpisode gives what the file recorded, and replays nothing.
func (v *Viewer) GetRunEpisode(ctx context.Context, request *pb.GetRunEpisodeRequest) (*pb.GetRunEpisodeResponse, error) {
	run, err := v.find(request.RunId)
	if err != nil {
		return nil, err
	} else if request.Position < 0 || int(request.Position) >= len(run.Outcomes) {
		return nil, status.Error(codes.NotFound, "the file has no episode at that position")
	}
	job := run.Outcomes[request.Position].Job
	var played record
	before, errFound := request.Position+1, errors.New("found")
	err = eachLine(run.Path, func(_ int, line []byte, _ bool) error {
		if before--; before >= 0 {
			return nil
		}
		return cmp.Or(json.Unmarshal(line, &played), errFound)
	})
	if !errors.Is(err, errFound) || played.Job != job {
		return nil, status.Error(codes.FailedPrecondition, "the file has changed; start postmortem view again")
	}
	reply := &pb.GetRunEpisodeResponse{Episode: run.episodeAt(int(request.Position)), First: resultProto(played.First)}
	// An action that its episode did not take is recorded as raw text, which is not decoded here.
	anyAction := dialect.Offer{Shell: true, Remedies: true}
	for _, step := range played.Steps {
		recorded := &pb.RecordedAction{Error: "It could not be decoded."}
		if action, err := anyAction.DecodeAction(step.Action); err == nil {
			recorded = &pb.RecordedAction{Action: action}
		}
		reply.Actions, reply.Results = append(reply.Actions, recorded), append(reply.Results, resultProto(step.Result))
	}
	if run.Run == "" { // a scored run's worlds are its server's secret
		reply.TruthDag = v.Truth(ctx, run.WorldKeyID, run.world(job))
	}
	return reply, nil
}

// resultProto goes through JSON, in which the dialect and the messages name their fields alike.
func resultProto(recorded *dialect.Result) *pb.StepResult {
	result := new(pb.StepResult)
	if recorded != nil {
		text, _ := json.Marshal(map[string]any{
			"observation": recorded.Observation, "reward": recorded.Reward, "done": recorded.Done, "error": recorded.Info.Error, "truncated": recorded.Info.Truncated, "report": recorded.Info.GraderReport,
		}, jsontext.AllowInvalidUTF8(true))
		_ = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, result)
	}
	return result
}
