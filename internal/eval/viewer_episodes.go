package eval

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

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
	reply.Rules, _ = dialect.Parse[pb.Rules]("rules", played.Rules) // unknown rules are left unspecified
	key, whyNot := v.answerKeyOf(ctx, run.Run, job, reply)
	if key != nil {
		reply.TruthDag, reply.Marks = key.Truth, key.Marks
	}
	reply.NoTruthReason = whyNot
	return reply, nil
}

func (v *Viewer) answerKeyOf(ctx context.Context, run *Run, job Job, played *pb.GetRunEpisodeResponse) (_ *AnswerKey, whyNot string) {
	if run.Run != "" {
		return nil, "This file is a copy of the scored run " + run.Run + ", whose worlds only its server can make. " +
			"For the answer key, open that run on the server with a grader's token."
	}
	play := &pb.MarkCaseRequest{World: run.world(job), Rules: played.Rules, Shell: run.Shell}
	for _, recorded := range played.Actions {
		play.Actions = append(play.Actions, cmp.Or(recorded.Action, new(pb.ForensicAction)))
	}
	key, whyNot := v.truth(ctx, run.WorldKeyID, play)
	results := played.Results
	if key == nil || len(results) == 0 {
		return key, whyNot
	}
	for id := range results[len(results)-1].GetReport().GetBreakdown() {
		if key.Truth.Nodes[id] == nil {
			return nil, "The task " + job.Task + " here is not the one that was played: its answer key has other facts. " +
				"Give postmortem view the --tasks folder that the run had."
		}
	}
	return key, ""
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
