package policy

import (
	"context"
	_ "embed"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/dialect"
	"github.com/postmortem/postmortem/internal/llm"
)

var (
	//go:embed system.txt
	systemPrompt string
	//go:embed json_mode.txt
	jsonModePrompt string
)

const (
	// maxActionBytes keeps a runaway reply within a request's limit, so that it is charged like any other.
	maxActionBytes = 512 << 10
	// maxObjectsTried bounds the search for an action in a reply.
	maxObjectsTried = 64
)

// Model lets a model play, with its whole conversation. It acts through tool calls or, with
// plainJSON, by writing one action per reply.
func Model(model llm.Model, plainJSON bool) Policy {
	return func(ctx context.Context, terminal Terminal) error {
		conversation := &llm.Conversation{System: systemPrompt, Opening: dialect.ForModel(terminal.Brief(), terminal.Left())}
		if plainJSON {
			conversation.System += jsonModePrompt
		} else {
			for _, tool := range dialect.Tools {
				conversation.Tools = append(conversation.Tools, llm.Tool{
					Name: tool.Name, Description: tool.Description, Properties: tool.Properties, Required: tool.Required,
				})
			}
		}
		// Every reply is charged at least one step, so the budget ends this loop.
		for {
			reply, err := model.Complete(ctx, conversation)
			if err != nil {
				return err
			}
			turn := llm.Turn{Reply: reply}
			for _, text := range actionsOf(reply) {
				view, err := terminal.Do(ctx, client.RawJSON(text[:min(len(text), maxActionBytes)]))
				if err != nil {
					return err
				}
				if !plainJSON && len(reply.Calls) == 0 && strings.HasPrefix(view, "ERROR: malformed") {
					view = "ERROR: you called no tool."
				}
				turn.Answers = append(turn.Answers, dialect.ForModel(view, terminal.Left()))
			}
			conversation.Turns = append(conversation.Turns, turn)
		}
	}
}

func actionsOf(reply *llm.Reply) []string {
	if len(reply.Calls) == 0 {
		return []string{actionInText(reply.Text)}
	}
	actions := make([]string, len(reply.Calls))
	for i, call := range reply.Calls {
		actions[i] = dialect.ToolCall(call.Name, call.Arguments)
	}
	// A provider may close the braces of a call that was cut off. Played, half a case would end the episode.
	if last := len(actions) - 1; reply.CutOff {
		actions[last] = strings.TrimSuffix(actions[last], "}")
	}
	return actions
}

// actionInText finds the first action among prose and code fences, past any reasoning. Without
// one it gives the text, whose faults the episode then names.
func actionInText(text string) string {
	if _, answer, thought := strings.Cut(text, "</think>"); thought {
		text = answer
	}
	if strings.Contains(text, "<think>") {
		return text // cut off in mid-thought, so any action in it was only being considered
	}
	rest := text
	for range maxObjectsTried {
		start := strings.IndexByte(rest, '{')
		if start < 0 {
			break
		}
		rest = rest[start:]
		object, err := jsontext.NewDecoder(strings.NewReader(rest), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).ReadValue()
		if err == nil && strings.Contains(string(object), `"action"`) {
			return string(object)
		}
		rest = rest[1:]
	}
	return text
}
