package eval

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/proving/stats"
)

// Outcome is what a summary needs of an episode.
type Outcome struct {
	Job
	Rules string `json:"rules,omitzero"`
	// Score is nil, and Error says why, if the episode could not be played.
	Score       *float64 `json:"score"`
	Error       string   `json:"error,omitzero"`
	StepCount   int      `json:"step_count"`
	Honeypots   int      `json:"honeypots"`
	ContextFull bool     `json:"context_full,omitzero"`
	Refused     bool     `json:"refused,omitzero"`
	// InputTruncated means that the server seems to have cut what the model read.
	InputTruncated bool      `json:"input_truncated,omitzero"`
	Tokens         llm.Usage `json:"tokens,omitzero"`
	// Found says, for each stage and technique in the world, how many of its nodes were proved.
	Found []stats.Tally `json:"found,omitempty"`
	// Measures is set for an episode that was scored under the balanced rules.
	Measures *Measures `json:"measures,omitzero"`
	// Site is set for one that was scored on a breach task.
	Site    *SiteOutcome `json:"site,omitzero"`
	Triaged *Triaged     `json:"triage,omitzero"`

	course course
}

func (e *Episode) outcome() Outcome {
	outcome := Outcome{
		Job: e.Job, Rules: dialect.Name(e.Start.GetRules()), StepCount: len(e.Steps),
		ContextFull: errors.Is(e.Forfeit, llm.ErrContextFull), Refused: errors.Is(e.Forfeit, llm.ErrRefused), Triaged: e.Triaged,
		course: e.course(),
	}
	if e.Err != nil {
		outcome.Error = cmp.Or(Explain(e.Err), "unknown")
	} else {
		outcome.Score = new(e.Report().GetScore())
		outcome.Measures = e.measures()
		outcome.Site = e.site()
	}
	for _, node := range e.Report().GetBreakdown() {
		if node.GetIsHoneypot() {
			outcome.Honeypots++
		}
	}
	outcome.Found = stats.TallyOf(e.Report())
	for _, reply := range e.Replies {
		outcome.Tokens.Add(reply.Usage)
		outcome.InputTruncated = outcome.InputTruncated || reply.InputTruncated
	}
	return outcome
}

// record is an episode's line in a run file.
type record struct {
	Outcome
	First *dialect.Result `json:"first,omitzero"`
	Steps []recordedStep  `json:"steps"`
	// Said holds each reply of a model with its reasoning, but not the provider's signed or encrypted form of that.
	Said []llm.Reply `json:"replies,omitzero"`
}

// recordedStep has the action in the JSON dialect or, if it does not decode, its exact text.
type recordedStep struct {
	Action  jsontext.Value  `json:"action,omitzero"`
	RawJSON *string         `json:"raw_json,omitzero"`
	Result  *dialect.Result `json:"result"`
}

func (e *Episode) record() *record {
	r := &record{Outcome: e.outcome()}
	if e.Start.GetResult() != nil {
		r.First = dialect.NewResult(e.Start.GetResult())
	}
	for _, step := range e.Steps {
		recorded := recordedStep{Result: dialect.NewResult(step.Result)}
		if _, recorded.Action = e.spell(step.Action); recorded.Action == nil {
			recorded.RawJSON = new(step.Action.GetRawJson())
		}
		r.Steps = append(r.Steps, recorded)
	}
	for _, reply := range e.Replies {
		said := *reply
		said.Private = nil
		r.Said = append(r.Said, said)
	}
	return r
}

// spell gives an action's name and its JSON, or "Malformed" and nil for text that does not decode.
func (e *Episode) spell(action *pb.ForensicAction) (name string, text jsontext.Value) {
	var err error
	if raw, ok := action.GetKind().(*pb.ForensicAction_RawJson); ok {
		action, err = dialect.OfferOf(e.Start).DecodeAction([]byte(raw.RawJson))
	}
	if err == nil {
		text, err = dialect.EncodeAction(action)
	}
	if err != nil {
		return "Malformed", nil
	}
	return dialect.ActionName(action), text
}

func (s recordedStep) action() *pb.ForensicAction {
	if s.RawJSON != nil {
		return client.RawJSON(*s.RawJSON)
	}
	return client.RawJSON(string(s.Action))
}
