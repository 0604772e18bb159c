package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// DecodeReset reads a reset's arguments, all of which are optional.
func DecodeReset(text []byte) (*pb.ResetRequest, error) {
	var body struct {
		Task       string         `json:"task"`
		TaskID     string         `json:"task_id"`
		ID         string         `json:"id"`
		Seed       *integer       `json:"seed"`
		Split      string         `json:"split"`
		Index      *integer       `json:"index"`
		Rules      string         `json:"rules"`
		Feedback   string         `json:"feedback"`
		RequestID  string         `json:"request_id"`
		Techniques names          `json:"techniques"`
		Excluded   names          `json:"exclude_techniques"`
		Shell      boolean        `json:"shell"`
		Settings   jsontext.Value `json:"settings"`
	}
	if len(bytes.TrimSpace(text)) > 0 {
		if err := decode(text, &body); err != nil {
			return nil, err
		}
	}
	rules, rulesErr := Parse[pb.Rules]("rules", body.Rules)
	feedback, feedbackErr := Parse[pb.Feedback]("feedback", body.Feedback)
	settings, settingsErr := decodeSettings(body.Settings)
	if err := cmp.Or(rulesErr, feedbackErr, settingsErr); err != nil {
		return nil, err
	}
	request := &pb.ResetRequest{
		Task: cmp.Or(body.TaskID, body.Task, body.ID), Seed: (*int64)(cmp.Or(body.Index, body.Seed)),
		Rules: rules, Feedback: feedback, RequestId: body.RequestID, Techniques: body.Techniques,
		ExcludeTechniques: body.Excluded, Shell: bool(body.Shell), Settings: settings,
	}
	splitsTask, split := ResolveSplit(body.Split, (*int64)(body.Index))
	if strings.Contains(body.Split, "/") && cmp.Or(request.Task, splitsTask) != splitsTask {
		return nil, errors.New("the split names one task, and the key task another")
	}
	request.Task, request.Split = cmp.Or(request.Task, splitsTask), split
	return request, nil
}

// names is a list of strings, or one string of them with commas between, as a URL has it.
type names []string

func (n *names) UnmarshalJSON(text []byte) error {
	var joined string
	if json.Unmarshal(text, &joined) != nil {
		return json.Unmarshal(text, (*[]string)(n))
	}
	*n = strings.FieldsFunc(joined, func(r rune) bool { return r == ',' })
	return nil
}

// mixedTasks take turns in a split that names no task. Changing them would renumber its worlds.
var mixedTasks = []string{"noisy_entry", "stealthy_persistence", "timestomp_proxy"}

// ResolveSplit reads "TASK/SPLIT", or a plain "SPLIT" in which an index picks the task.
func ResolveSplit(name string, index *int64) (task, split string) {
	if task, split, ok := strings.Cut(name, "/"); ok {
		return task, split
	}
	if index != nil && *index >= 0 {
		task = mixedTasks[*index%int64(len(mixedTasks))]
	}
	return task, name
}

// DecodeStep reads a step's envelope. The action stays text, for the episode to decode and charge.
func DecodeStep(text []byte) (*pb.StepRequest, error) {
	var body struct {
		Action    jsontext.Value `json:"action"`
		EpisodeID string         `json:"episode_id"`
		StepIndex *integer       `json:"step_index"`
	}
	if err := DecodeEnvelope(text, &body); err != nil {
		return nil, err
	}
	if body.Action.Kind() == '"' {
		body.Action = text // an action sent without the envelope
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
