package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"
)

const (
	anthropicBaseURL = "https://api.anthropic.com"
	anthropicVersion = "2026-10-21"
	// anthropicVersionWithTemperature is the last version of the API that takes one.
	anthropicVersionWithTemperature = "2023-06-01"
	// anthropicMaxTokens applies when none is given, since the API requires a limit.
	anthropicMaxTokens = 8192
)

// NewAnthropic reaches Anthropic's Messages API.
func NewAnthropic(config Config) Model {
	endpoint := newEndpoint(config, anthropicBaseURL, "/v1/messages")
	version := anthropicVersion
	if config.Temperature != nil {
		version = anthropicVersionWithTemperature
	}
	endpoint.header.Set("Anthropic-Version", cmp.Or(config.Header.Get("Anthropic-Version"), version))
	return newClient(config, &anthropic{config, endpoint})
}

type anthropic struct {
	config   Config
	endpoint *endpoint
}

type anthropicRequest struct {
	Model        string             `json:"model"`
	MaxTokens    int64              `json:"max_tokens"`
	System       []typedText        `json:"system"`
	Messages     []anthropicMessage `json:"messages"`
	Tools        []anthropicTool    `json:"tools,omitzero"`
	ToolChoice   anthropicOption    `json:"tool_choice,omitzero"`
	Temperature  *float64           `json:"temperature,omitzero"`
	CacheControl anthropicOption    `json:"cache_control"`
	Thinking     anthropicThinking  `json:"thinking,omitzero"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

type anthropicOption struct {
	Type string `json:"type"`
}

type anthropicThinking struct {
	Type    string `json:"type"`
	Display string `json:"display,omitzero"`
}

type anthropicTool struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	InputSchema objectSchema `json:"input_schema"`
}

type anthropicMessage struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

// The blocks of a request's messages, beside typedText.
type (
	thinkingBlock struct {
		Type      string `json:"type"`
		Thinking  string `json:"thinking"`
		Signature string `json:"signature"`
	}
	redactedThinkingBlock struct {
		Type string `json:"type"`
		Data string `json:"data"`
	}
	toolUseBlock struct {
		Type  string          `json:"type"`
		ID    string          `json:"id"`
		Name  string          `json:"name"`
		Input json.RawMessage `json:"input"`
	}
	toolResultBlock struct {
		Type      string      `json:"type"`
		ToolUseID string      `json:"tool_use_id"`
		Content   []typedText `json:"content"`
	}
)

// answerBlock has the fields of every kind of block that is read from an answer.
type answerBlock struct {
	Type      string    `json:"type"`
	Text      string    `json:"text"`
	Thinking  string    `json:"thinking"`
	Signature string    `json:"signature"`
	Data      string    `json:"data"`
	ID        looseText `json:"id"`
	Name      looseText `json:"name"`
	Input     looseText `json:"input"`
}

func blocksOf(content []byte) []answerBlock {
	if text := decode[string](content); text != "" {
		return []answerBlock{{Type: "text", Text: text}}
	}
	return decode[oneOrMany[answerBlock]](content)
}

func (a *anthropic) attempt(ctx context.Context, conversation *Conversation) (*Reply, error) {
	body, err := a.endpoint.post(ctx, a.request(conversation))
	if err != nil {
		return nil, err
	}
	return readAnthropicReply(body)
}

func (a *anthropic) request(conversation *Conversation) anthropicRequest {
	request := anthropicRequest{
		Model:       a.config.Model,
		MaxTokens:   cmp.Or(a.config.MaxTokens, anthropicMaxTokens),
		System:      []typedText{{"text", conversation.System}},
		Messages:    []anthropicMessage{{"user", []any{typedText{"text", conversation.Opening}}}},
		Temperature: a.config.Temperature,
		Thinking:    a.thinking(),
		// Each request repeats the last one and adds a little, which is what the cache is for.
		CacheControl: anthropicOption{"ephemeral"},
	}
	if a.config.Effort != "none" {
		request.OutputConfig.Effort = a.config.Effort
	}
	if a.config.RequireCall && len(conversation.Tools) > 0 {
		request.ToolChoice.Type = "any"
	}
	for _, tool := range conversation.Tools {
		request.Tools = append(request.Tools, anthropicTool{tool.Name, tool.Description, tool.schema()})
	}
	for _, turn := range conversation.history() {
		request.Messages = append(request.Messages, anthropicAssistant(turn), anthropicAnswers(turn))
	}
	return request
}

// thinksByDefault matches Claude 5 and later. Asking an older model for its thinking would turn thinking on.
var thinksByDefault = regexp.MustCompile(`claude-[a-z]+-([5-9]|[1-9]\d)\b`)

func (a *anthropic) thinking() anthropicThinking {
	thinks := a.config.Effort != "" || thinksByDefault.MatchString(a.config.Model)
	switch {
	case a.config.Effort == "none":
		return anthropicThinking{Type: "disabled"}
	case thinks && a.config.WantReasoning:
		return anthropicThinking{Type: "adaptive", Display: "summarized"}
	case a.config.Effort != "":
		return anthropicThinking{Type: "adaptive"}
	}
	return anthropicThinking{}
}

// anthropicAssistant repeats a reply's blocks in their order. A thinking block's signature covers
// all that came before it, so after a trim every earlier one is left out, as the API demands.
func anthropicAssistant(turn sentTurn) anthropicMessage {
	var blocks []any
	calls, hasText := turn.calls, false
	for _, block := range blocksOf(turn.private) {
		switch {
		case block.Type == "thinking" && !turn.beforeTrim:
			blocks = append(blocks, thinkingBlock{block.Type, block.Thinking, block.Signature})
		case block.Type == "redacted_thinking" && !turn.beforeTrim:
			blocks = append(blocks, redactedThinkingBlock{block.Type, block.Data})
		case block.Type == "text" && !isBlank(block.Text):
			blocks = append(blocks, typedText{block.Type, block.Text})
			hasText = true
		case block.Type == "tool_use" && len(calls) > 0:
			blocks = append(blocks, toolUseBlock{block.Type, calls[0].ID, calls[0].Name, []byte(calls[0].Arguments)})
			calls = calls[1:]
		}
	}
	if !hasText && turn.text != "" {
		blocks = append(blocks, typedText{"text", turn.text})
	}
	return anthropicMessage{"assistant", blocks}
}

func anthropicAnswers(turn sentTurn) anthropicMessage {
	var blocks []any
	if len(turn.calls) == 0 {
		blocks = append(blocks, typedText{"text", turn.answers[0]})
	}
	for i, call := range turn.calls {
		blocks = append(blocks, toolResultBlock{"tool_result", call.ID, []typedText{{"text", turn.answers[i]}}})
	}
	return anthropicMessage{"user", blocks}
}

// anthropicUsage is also how the claude program counts.
type anthropicUsage struct {
	Input        tokenCount `json:"input_tokens"`
	CacheRead    tokenCount `json:"cache_read_input_tokens"`
	CacheCreated tokenCount `json:"cache_creation_input_tokens"`
	Output       tokenCount `json:"output_tokens"`
}

func (u anthropicUsage) total() Usage {
	return Usage{int64(u.Input + u.CacheRead + u.CacheCreated), int64(u.Output)}
}

type anthropicAnswer struct {
	Content     json.RawMessage `json:"content"`
	StopReason  looseText       `json:"stop_reason"`
	StopDetails struct {
		Category    string `json:"category"`
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
	Usage anthropicUsage `json:"usage"`
}

func readAnthropicReply(body []byte) (*Reply, error) {
	answer := decode[anthropicAnswer](body)
	blocks := blocksOf(answer.Content)
	if blocks == nil && answer.StopReason == "" {
		return nil, noMessage(body)
	}
	reply := &Reply{CutOff: answer.StopReason == "max_tokens", Usage: answer.Usage.total(), Private: []byte(answer.Content)}
	reply.Stop, reply.StopDetail = stopOf(answer.StopReason)
	if details := answer.StopDetails; reply.Stop != "" {
		reply.StopDetail = cmp.Or(strings.Trim(details.Category+": "+details.Explanation, ": "), reply.StopDetail)
	}
	var text strings.Builder
	var thoughts []string
	for _, block := range blocks {
		switch block.Type {
		case "text":
			text.WriteString(block.Text)
		case "thinking":
			thoughts = append(thoughts, block.Thinking)
		case "tool_use":
			reply.Calls = append(reply.Calls, ToolCall{string(block.ID), string(block.Name), string(block.Input)})
		}
	}
	reply.checkCalls(answer.StopReason == "tool_use")
	reply.Text = text.String()
	reply.Reasoning = paragraphs(thoughts...)
	return reply, nil
}
