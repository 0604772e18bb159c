package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/triage/tools"
)

const (
	maxClaims    = 40
	callsPerTurn = 10
	// maxRepeats is how often an agent may make one call.
	maxRepeats = 4
)

var (
	errLooping = errors.New("it kept repeating one call")
	errNoCalls = errors.New("it called no tool; check that the model and its server support tool calls")
)

// exploration is one agent's loop of tool calls over the evidence.
type exploration struct {
	*sharedState
	agent        string
	repeats      map[string]int
	calls, turns int

	claims   []claim
	refusals []string
}

// claim is one that a call recorded, or tried to.
type claim struct {
	*tools.Claim
	callID string
	// times has those of its citations, as far as they are known.
	times []*time.Time
}

// explore returns the agent's last words. What it claimed before an error still counts.
func (c *sharedState) explore(ctx context.Context, agent, system string, opening object) (*exploration, string, error) {
	v := &exploration{sharedState: c, agent: agent, repeats: map[string]int{}}
	task := &llm.Task{System: system, Opening: asData(opening), MaxTurns: c.MaxTurns, Call: v.call}
	for _, tool := range c.guard.Tools() {
		var schema struct {
			Properties map[string]any `json:"properties"`
			Required   []string       `json:"required"`
		}
		if _ = json.Unmarshal(tool.Schema, &schema); agent == assistant || slices.Contains(tool.Specialties, agent) {
			task.Tools = append(task.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Properties: schema.Properties, Required: schema.Required})
		}
	}
	text, err := c.work(ctx, agent, task, &v.turns)
	return v, text, err
}

// call is the only road from a model to a tool.
func (v *exploration) call(ctx context.Context, call llm.ToolCall) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	result := v.guard.Dispatch(ctx, tools.Call{Agent: v.agent, Tool: call.Name, Input: jsontext.Value(call.Arguments)})
	if result.Claim != nil {
		v.claims = append(v.claims, claim{Claim: result.Claim, callID: result.ID})
	} else if result.Decision == tools.Blocked {
		v.refusals = append(v.refusals, result.ID)
	}
	key := sameCall(call)
	v.calls++
	switch v.repeats[key]++; {
	case v.repeats[key] >= maxRepeats:
		return "", errLooping
	case v.calls >= callsPerTurn*v.MaxTurns || len(v.claims) >= maxClaims:
		return "", fmt.Errorf("it reached the limit of %d calls or %d claims", callsPerTurn*v.MaxTurns, maxClaims)
	case v.repeats[key] > 1:
		result.Text += "You have made this call before. Try something else, or finish.\n"
	}
	if v.turns > v.MaxTurns*4/5 {
		result.Text += "Your turns are running out. Record what you have found, and finish soon.\n"
	}
	return result.Text, nil
}

// sameCall is equal for calls that differ only in their hypothesis.
func sameCall(call llm.ToolCall) string {
	var arguments object
	if json.Unmarshal([]byte(call.Arguments), &arguments) != nil {
		return call.Name + call.Arguments
	}
	delete(arguments, "hypothesis")
	return call.Name + asData(arguments)
}
