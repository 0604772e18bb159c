package eval

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// atifVersion is the first that has llm_call_count, and an extra on a tool's result.
const atifVersion = "ATIF-v1.7"

// trajectory is an episode in Harbor's Agent Trajectory Interchange Format.
type trajectory struct {
	SchemaVersion string       `json:"schema_version"`
	SessionID     string       `json:"session_id"`
	Agent         atifAgent    `json:"agent"`
	Steps         []atifStep   `json:"steps"`
	FinalMetrics  atifTotals   `json:"final_metrics"`
	Extra         atifSettings `json:"extra"`
}

type atifAgent struct {
	Name      string           `json:"name"`
	Version   string           `json:"version"`
	ModelName string           `json:"model_name,omitzero"`
	Tools     []dialect.Schema `json:"tool_definitions,omitempty"`
}

type atifStep struct {
	StepID      int             `json:"step_id"`
	Source      string          `json:"source"`
	Message     string          `json:"message"`
	Reasoning   string          `json:"reasoning_content,omitzero"`
	ToolCalls   []atifCall      `json:"tool_calls,omitempty"`
	Observation atifObservation `json:"observation,omitzero"`
	Metrics     atifMetrics     `json:"metrics,omitzero"`
	ModelCalls  *int            `json:"llm_call_count,omitzero"`
	Extra       atifStop        `json:"extra,omitzero"`
}

type atifStop struct {
	Stop   llm.Stop `json:"stop,omitzero"`
	CutOff bool     `json:"cut_off,omitzero"`
}

type atifCall struct {
	ID        string            `json:"tool_call_id"`
	Name      string            `json:"function_name"`
	Arguments jsontext.Value    `json:"arguments"`
	Extra     map[string]string `json:"extra,omitempty"`
}

type atifObservation struct {
	Results []atifResult `json:"results"`
}

type atifResult struct {
	CallID  string     `json:"source_call_id,omitzero"`
	Content string     `json:"content"`
	Extra   atifReward `json:"extra,omitzero"`
}

type atifReward struct {
	Reward *float64     `json:"reward,omitzero"`
	Score  *float64     `json:"score,omitzero"`
	Site   *SiteOutcome `json:"site,omitzero"`
}

type atifMetrics struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
}

type atifTotals struct {
	Prompt     int64      `json:"total_prompt_tokens,omitzero"`
	Completion int64      `json:"total_completion_tokens,omitzero"`
	Steps      int        `json:"total_steps"`
	Extra      atifReward `json:"extra,omitzero"`
}

type atifSettings struct {
	Job
	Rules    string    `json:"rules"`
	Error    string    `json:"error,omitzero"`
	Settings *Settings `json:"settings"`
}

// WriteATIF writes the episode as a file in the folder, replacing any of the same job. An episode
// that never started has no trajectory. The version is this program's.
func (e *Episode) WriteATIF(folder string, settings *Settings, version string) error {
	if e.Start == nil {
		return nil
	}
	t := e.trajectory(settings, version)
	text, err := dialect.Marshal(t)
	if err != nil {
		return err
	}
	// The task's name came from a server, and must not lead out of the folder.
	name := t.SessionID + ".json"
	if filepath.Base(name) != name {
		return fmt.Errorf("--atif cannot write a file named %q; the name comes from the task", name)
	}
	path := filepath.Join(folder, name)
	draft := path + ".unfinished"
	if err := os.WriteFile(draft, append(text, '\n'), fileMode); err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	return os.Rename(draft, path)
}

func (e *Episode) trajectory(settings *Settings, version string) *trajectory {
	outcome := e.outcome()
	t := &trajectory{
		SchemaVersion: atifVersion,
		SessionID:     fmt.Sprintf("%s-%s-seed%d-repeat%d", e.Task, settings.Split, e.Seed, e.Repeat),
		Agent:         atifAgent{Name: "postmortem-" + settings.Policy, Version: version, ModelName: settings.Model},
		Extra:         atifSettings{Job: e.Job, Rules: outcome.Rules, Error: outcome.Error, Settings: settings},
	}
	// The server keeps the rewards of a scored run.
	rewardsKnown := settings.Run == ""
	if e.Conversation != nil {
		t.addConversation(e, rewardsKnown)
	} else {
		t.addScript(e, rewardsKnown)
	}
	t.FinalMetrics = atifTotals{Prompt: outcome.Tokens.Input, Completion: outcome.Tokens.Output, Steps: len(t.Steps)}
	if rewardsKnown && outcome.Score != nil {
		t.FinalMetrics.Extra = atifReward{Reward: new(e.totalReward()), Score: outcome.Score, Site: outcome.Site}
	}
	return t
}

func (e *Episode) totalReward() float64 {
	if len(e.Steps) == 0 {
		return 0
	}
	return e.Steps[len(e.Steps)-1].Result.GetEpisodeReward()
}

func (t *trajectory) add(step atifStep) {
	step.StepID = len(t.Steps) + 1
	t.Steps = append(t.Steps, step)
}

// addScript spells each action of a scripted policy as a call of its tool.
func (t *trajectory) addScript(e *Episode, rewardsKnown bool) {
	t.add(atifStep{Source: "user", Message: e.Start.GetResult().GetObservation().GetCurrentView()})
	for i, played := range e.Steps {
		step := atifStep{Source: "agent", ModelCalls: new(0)}
		result := resultOf(played.Result, rewardsKnown)
		if call, ok := e.callOf(played.Action); ok {
			call.ID = fmt.Sprint("call_", i+1)
			result.CallID = call.ID
			step.ToolCalls = []atifCall{call}
		} else {
			step.Message = played.Action.GetRawJson()
		}
		step.Observation.Results = []atifResult{result}
		t.add(step)
	}
}

// callOf reports false for a malformed action.
func (e *Episode) callOf(action *pb.ForensicAction) (atifCall, bool) {
	name, text := e.spell(action)
	tool, err := dialect.OfferOf(e.Start).FindTool(name)
	var fields map[string]jsontext.Value
	if err != nil || json.Unmarshal(text, &fields) != nil {
		return atifCall{}, false
	}
	delete(fields, "action")
	arguments, err := dialect.Marshal(fields)
	return atifCall{Name: tool.Name, Arguments: arguments}, err == nil
}

func resultOf(played *pb.StepResult, rewardKnown bool) atifResult {
	result := atifResult{Content: played.GetObservation().GetCurrentView()}
	if rewardKnown {
		result.Extra.Reward = new(played.GetReward())
	}
	return result
}

// addConversation gives what the model was sent, word for word, and a step for each of its replies.
func (t *trajectory) addConversation(e *Episode, rewardsKnown bool) {
	for _, tool := range e.Conversation.Tools {
		t.Agent.Tools = append(t.Agent.Tools, toolDefinition(tool))
	}
	t.add(atifStep{Source: "system", Message: e.Conversation.System})
	t.add(atifStep{Source: "user", Message: e.Conversation.Opening})

	unclaimed := e.Steps
	for turn, reply := range e.Replies {
		step := stepOf(reply, turn)
		// The episode may end before a reply's last call, or its first.
		played := unclaimed[:min(policy.CountActions(reply), len(unclaimed))]
		unclaimed = unclaimed[len(played):]
		for i, action := range played {
			result := resultOf(action.Result, rewardsKnown)
			if i < len(step.ToolCalls) {
				result.CallID = step.ToolCalls[i].ID
			}
			// The model was never answered on its last turn.
			if turn < len(e.Conversation.Turns) {
				result.Content = e.Conversation.Turns[turn].Answers[i]
			}
			step.Observation.Results = append(step.Observation.Results, result)
		}
		t.add(step)
	}
}

func toolDefinition(tool llm.Tool) dialect.Schema {
	parameters := dialect.Schema{"type": "object", "properties": tool.Properties, "required": tool.Required}
	return dialect.Schema{
		"type":     "function",
		"function": dialect.Schema{"name": tool.Name, "description": tool.Description, "parameters": parameters},
	}
}

func stepOf(reply *llm.Reply, turn int) atifStep {
	step := atifStep{
		Source: "agent", Message: reply.Text, Reasoning: reply.Reasoning, ModelCalls: new(1),
		Metrics: atifMetrics{reply.Usage.Input, reply.Usage.Output}, Extra: atifStop{reply.Stop, reply.CutOff},
	}
	for i, said := range reply.Calls {
		call := atifCall{ID: cmp.Or(said.ID, fmt.Sprintf("call_%d_%d", turn+1, i+1)), Name: said.Name}
		call.Arguments = jsontext.Value(cmp.Or(strings.TrimSpace(said.Arguments), "{}"))
		// ATIF takes only an object here.
		if call.Arguments.Kind() != '{' || !call.Arguments.IsValid() {
			call.Arguments = jsontext.Value("{}")
			call.Extra = map[string]string{"raw_arguments": said.Arguments}
		}
		step.ToolCalls = append(step.ToolCalls, call)
	}
	return step
}
