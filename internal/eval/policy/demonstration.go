package policy

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// Chat is one example for fine-tuning, in the shape of OpenAI's chat format.
type Chat struct {
	Messages []message `json:"messages"`
	Tools    []call    `json:"tools,omitempty"`
}

type message struct {
	Role       string `json:"role"`
	Content    string `json:"content"`
	ToolCalls  []call `json:"tool_calls,omitempty"`
	ToolCallID string `json:"tool_call_id,omitzero"`
}

// call is a tool's definition, or a use of it.
type call struct {
	ID       string   `json:"id,omitzero"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string         `json:"name"`
	Arguments   string         `json:"arguments,omitzero"`
	Description string         `json:"description,omitzero"`
	Parameters  dialect.Schema `json:"parameters,omitzero"`
}

// Demonstrate gives the conversation that Model would hold with a model that played the solution.
func Demonstrate(solution *pb.GetSolutionResponse, offer dialect.Offer, plainJSON bool) (*Chat, error) {
	left := int(solution.Budget)
	chat := &Chat{Messages: []message{
		{Role: "system", Content: instructions(offer, plainJSON)},
		{Role: "user", Content: dialect.ForModel(solution.FirstView, left)},
	}}
	if !plainJSON {
		for _, tool := range offer.Tools() {
			chat.Tools = append(chat.Tools, call{Type: "function", Function: function{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema()}})
		}
	}
	for i, step := range solution.Steps {
		action, err := dialect.EncodeAction(step.Action)
		if err != nil {
			return nil, err
		}
		said := message{Role: "assistant", Content: strings.TrimSpace(step.Thought + "\n" + string(action))}
		shown := message{Role: "user", Content: dialect.ForModel(step.View, left-i-1)}
		if !plainJSON {
			used, err := asFunction(offer, action, dialect.ActionName(step.Action))
			if err != nil {
				return nil, err
			}
			shown.Role, shown.ToolCallID = "tool", "call_"+strconv.Itoa(i+1)
			said.Content, said.ToolCalls = step.Thought, []call{{shown.ToolCallID, "function", used}}
		}
		chat.Messages = append(chat.Messages, said, shown)
	}
	// A model is never shown its grade.
	chat.Messages = chat.Messages[:len(chat.Messages)-1]
	return chat, nil
}

func asFunction(offer dialect.Offer, action []byte, name string) (function, error) {
	tool, err := offer.FindTool(name)
	var fields map[string]jsontext.Value
	if err := cmp.Or(err, json.Unmarshal(action, &fields)); err != nil {
		return function{}, err
	}
	delete(fields, "action")
	arguments, err := json.Marshal(fields, json.Deterministic(true))
	return function{Name: tool.Name, Arguments: string(arguments)}, err
}
