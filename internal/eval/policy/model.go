package policy

import (
	"context"
	_ "embed"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

var (
	//go:embed system.txt
	systemPrompt string
	//go:embed system_site.txt
	siteSystemPrompt string
	//go:embed json_mode.txt
	jsonModePrompt string
	//go:embed json_mode_shell.txt
	jsonModeShellPrompt string
	//go:embed json_mode_remedies.txt
	jsonModeRemediesPrompt string
)

const (
	// maxActionBytes keeps a runaway reply within a request's limit, so that it is charged like any other.
	maxActionBytes = 512 << 10
	// maxObjectsTried bounds the search for an action in a reply.
	maxObjectsTried = 64
)

// Model lets a model play, with its whole conversation. It acts through tool calls or, with
// plainJSON, by writing one action per reply.
func Model(model llm.Model, offer dialect.Offer, plainJSON bool) Policy {
	properties := offer.ActionSchema()["properties"].(dialect.Schema)
	return func(ctx context.Context, terminal Terminal) error {
		conversation := &llm.Conversation{System: instructions(offer, plainJSON), Opening: dialect.ForModel(terminal.Brief(), terminal.Left())}
		if !plainJSON {
			for _, tool := range offer.Tools() {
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
			if reply.Stop == llm.StopRefusal || reply.Stop == llm.StopContextFull {
				return reply.Err()
			}
			turn := llm.Turn{Reply: reply}
			for i, text := range actionsOf(reply, properties) {
				view, err := terminal.Do(ctx, client.RawJSON(text[:min(len(text), maxActionBytes)]))
				if err != nil {
					return err
				}
				turn.Answers = append(turn.Answers, dialect.ForModel(answerTo(reply, i, view, plainJSON), terminal.Left()))
			}
			conversation.Turns = append(conversation.Turns, turn)
		}
	}
}

// instructions gives the system prompt.
func instructions(offer dialect.Offer, plainJSON bool) string {
	prompt := systemPrompt
	if offer.Remedies {
		prompt = siteSystemPrompt
	}
	if plainJSON {
		prompt += describeActions(offer)
	}
	return prompt
}

// describeActions stands in for the tools, in JSON mode.
func describeActions(offer dialect.Offer) string {
	text := jsonModePrompt
	if offer.Remedies {
		text += jsonModeRemediesPrompt
	}
	if shell, err := offer.FindTool("shell"); err == nil {
		text += jsonModeShellPrompt + shell.Description + "\n"
	}
	return text
}

// answerTo says in the model's own terms why a reply's action was no action.
func answerTo(reply *llm.Reply, action int, view string, plainJSON bool) string {
	hasCalls := len(reply.Calls) > 0
	switch {
	case !strings.HasPrefix(view, "ERROR: malformed"):
		return view
	case reply.Stop == llm.StopMalformedCall && plainJSON:
		return "ERROR: there are no tools to call. Write the action as plain JSON."
	case reply.Stop == llm.StopMalformedCall:
		return llm.MalformedCallAnswer
	case reply.IsCutOff(action) || reply.CutOff && !hasCalls:
		return llm.CutOffAnswer
	case !plainJSON && !hasCalls:
		return "ERROR: you called no tool."
	}
	return view
}

// CountActions gives the number of steps that a reply takes, if the episode lasts.
func CountActions(reply *llm.Reply) int { return len(actionsOf(reply, nil)) }

func actionsOf(reply *llm.Reply, properties dialect.Schema) []string {
	if reply.Stop == llm.StopMalformedCall {
		// A JSON string is never an action, so this is charged whatever the model wrote.
		quoted, _ := dialect.Marshal(reply.Err().Error())
		return []string{string(quoted)}
	}
	if len(reply.Calls) == 0 {
		return []string{llm.Unquote(actionInText(reply.Text), properties)}
	}
	actions := make([]string, len(reply.Calls))
	for i, call := range reply.Calls {
		actions[i] = dialect.ToolCall(call.Name, llm.Unquote(call.Arguments, properties))
		if reply.IsCutOff(i) {
			// Played, half a case would end the episode.
			actions[i] = strings.TrimSuffix(actions[i], "}")
		}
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
