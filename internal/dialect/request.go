package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// DecodeReset reads a reset's arguments, all of which are optional.
func DecodeReset(text []byte) (*pb.ResetRequest, error) {
	var body struct {
		Task      string   `json:"task"`
		TaskID    string   `json:"task_id"`
		ID        string   `json:"id"`
		Seed      *integer `json:"seed"`
		Split     string   `json:"split"`
		Rules     string   `json:"rules"`
		Feedback  string   `json:"feedback"`
		RequestID string   `json:"request_id"`
	}
	if len(bytes.TrimSpace(text)) > 0 {
		if err := decode(text, &body); err != nil {
			return nil, err
		}
	}
	rules, rulesErr := Parse[pb.Rules]("rules", body.Rules)
	feedback, feedbackErr := Parse[pb.Feedback]("feedback", body.Feedback)
	if err := cmp.Or(rulesErr, feedbackErr); err != nil {
		return nil, err
	}
	return &pb.ResetRequest{
		Task: cmp.Or(body.TaskID, body.Task, body.ID), Seed: (*int64)(body.Seed), Split: body.Split,
		Rules: rules, Feedback: feedback, RequestId: body.RequestID,
	}, nil
}

// DecodeStep reads a step's envelope. The action stays text, for the episode to decode and charge.
func DecodeStep(text []byte) (*pb.StepRequest, error) {
	var body struct {
		Action    jsontext.Value `json:"action"`
		EpisodeID string         `json:"episode_id"`
		StepIndex *integer       `json:"step_index"`
	}
	if err := decode(text, &body, anyText); err != nil {
		return nil, err
	}
	request := &pb.StepRequest{
		EpisodeId: strings.TrimSpace(body.EpisodeID),
		Action:    &pb.ForensicAction{Kind: &pb.ForensicAction_RawJson{RawJson: cmp.Or(string(body.Action), "{}")}},
	}
	if index := body.StepIndex; index != nil {
		if *index < math.MinInt32 || *index > math.MaxInt32 {
			return nil, errors.New("step_index is out of range")
		}
		request.StepIndex = new(int32(*index))
	}
	return request, nil
}
