package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// chat speaks OpenAI's Chat Completions.
type chat struct {
	config   Config
	endpoint *endpoint
}

type chatRequest struct {
	Model               string        `json:"model"`
	Messages            []chatMessage `json:"messages"`
	Tools               []chatTool    `json:"tools,omitzero"`
	ToolChoice          string        `json:"tool_choice,omitzero"`
	MaxTokens           int64         `json:"max_tokens,omitzero"`
	MaxCompletionTokens int64         `json:"max_completion_tokens,omitzero"`
	Temperature         *float64      `json:"temperature,omitzero"`
	ReasoningEffort     string        `json:"reasoning_effort,omitzero"`
}

type chatTool struct {
	Type     string         `json:"type"`
	Function openAIFunction `json:"function"`
}

type chatMessage struct {
	Role       string     `json:"role"`
	Content    *string    `json:"content,omitzero"`
	ToolCalls  []chatCall `json:"tool_calls,omitzero"`
	ToolCallID string     `json:"tool_call_id,omitzero"`
	chatReasoning
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	chatSignature
}

// chatReasoning holds the fields outside OpenAI's schema in which other servers give their
// reasoning. Each goes back under the name that it came by, and only to a server that sent it.
type chatReasoning struct {
	// DeepSeek wants this back even when it is empty.
	ReasoningContent *string           `json:"reasoning_content,omitzero"`
	Reasoning        *string           `json:"reasoning,omitzero"`         // vLLM, Ollama
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitzero"` // OpenRouter
	ThinkingBlocks   []json.RawMessage `json:"thinking_blocks,omitzero"`   // LiteLLM
}

// chatSignature is Gemini's, which comes with a call.
type chatSignature struct {
	ExtraContent *json.RawMessage `json:"extra_content,omitzero"`
}

// chatPrivate is a Reply's Private.
type chatPrivate struct {
	Message chatReasoning   `json:"message,omitzero"`
	Calls   []chatSignature `json:"calls,omitzero"`
}

type reasoningDetail struct {
	Format  string `json:"format"`
	Text    string `json:"text"`
	Summary string `json:"summary"`
}

func (c *chat) attempt(ctx context.Context, conversation *Conversation) (*Reply, error) {
	body, err := c.endpoint.post(ctx, c.request(conversation))
	if failed, ok := errors.AsType[*failure](err); ok && strings.Contains(failed.message, "/v1/responses") {
		failed.message = "(try --openai-api responses) " + failed.message
	}
	if err != nil {
		return nil, err
	}
	return readChatReply(body)
}

func (c *chat) request(conversation *Conversation) chatRequest {
	request := chatRequest{
		Model:           c.config.Model,
		Messages:        []chatMessage{{Role: "system", Content: &conversation.System}, {Role: "user", Content: &conversation.Opening}},
		ToolChoice:      openAIToolChoice(c.config, conversation),
		Temperature:     c.config.Temperature,
		ReasoningEffort: c.config.Effort,
	}
	// OpenAI's newer models refuse the older name, and many compatible servers know no other.
	if IsOpenAIsOwn(c.config.BaseURL) {
		request.MaxCompletionTokens = c.config.MaxTokens
	} else {
		request.MaxTokens = c.config.MaxTokens
	}
	for _, tool := range conversation.Tools {
		request.Tools = append(request.Tools, chatTool{"function", newOpenAIFunction(tool)})
	}
	for _, turn := range conversation.history() {
		request.Messages = append(request.Messages, chatAssistant(turn))
		if len(turn.calls) == 0 {
			request.Messages = append(request.Messages, chatMessage{Role: "user", Content: &turn.answers[0]})
		}
		for i, call := range turn.calls {
			request.Messages = append(request.Messages, chatMessage{Role: "tool", Content: &turn.answers[i], ToolCallID: call.ID})
		}
	}
	return request
}

func chatAssistant(turn sentTurn) chatMessage {
	private := decode[chatPrivate](turn.private)
	message := chatMessage{Role: "assistant", chatReasoning: private.Message}
	if turn.text != "" {
		message.Content = &turn.text
	}
	// A router hands these on to Anthropic, which checks them as it does its own thinking blocks.
	if turn.beforeTrim && message.isSignedByAnthropic() {
		message.chatReasoning = chatReasoning{}
	}
	for i, call := range turn.calls {
		sent := chatCall{ID: call.ID, Type: "function"}
		sent.Function.Name = call.Name
		sent.Function.Arguments = call.Arguments
		if i < len(private.Calls) {
			sent.chatSignature = private.Calls[i]
		}
		message.ToolCalls = append(message.ToolCalls, sent)
	}
	return message
}

func (r chatReasoning) isSignedByAnthropic() bool {
	isAnthropics := func(detail json.RawMessage) bool {
		return strings.HasPrefix(decode[reasoningDetail](detail).Format, "anthropic")
	}
	return len(r.ThinkingBlocks) > 0 || slices.ContainsFunc(r.ReasoningDetails, isAnthropics)
}

type chatAnswer struct {
	Choices oneOrMany[struct {
		Message            json.RawMessage `json:"message"`
		FinishReason       looseText       `json:"finish_reason"`
		NativeFinishReason looseText       `json:"native_finish_reason"` // OpenRouter
		Error              json.RawMessage `json:"error"`
	}] `json:"choices"`
	Error json.RawMessage `json:"error"`
	Usage struct {
		Input  tokenCount `json:"prompt_tokens"`
		Output tokenCount `json:"completion_tokens"`
	} `json:"usage"`
}

type chatAnswerMessage struct {
	Content   content `json:"content"`
	Refusal   content `json:"refusal"`
	ToolCalls oneOrMany[struct {
		ID       looseText `json:"id"`
		Function struct {
			Name      looseText `json:"name"`
			Arguments looseText `json:"arguments"`
		} `json:"function"`
		chatSignature
	}] `json:"tool_calls"`
	ReasoningContent *content          `json:"reasoning_content"`
	Reasoning        *content          `json:"reasoning"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details"`
	ThinkingBlocks   []json.RawMessage `json:"thinking_blocks"`
}

// serverFaults are the finish reasons of a server that gave up.
var serverFaults = []looseText{"error", "abort", "aborted", "insufficient_system_resource", "network_error"}

func readChatReply(body []byte) (*Reply, error) {
	answer := decode[chatAnswer](body)
	if len(answer.Choices) == 0 {
		return nil, noMessage(body)
	}
	choice := answer.Choices[0]
	message := decode[chatAnswerMessage](choice.Message)
	private := chatPrivate{Message: message.reasoning()}
	reply := &Reply{
		Text:      message.Content.text,
		Reasoning: cmp.Or(private.Message.readable(), message.Content.reasoning),
		CutOff:    choice.FinishReason == "length" || choice.FinishReason == "max_tokens",
		Usage:     Usage{int64(answer.Usage.Input), int64(answer.Usage.Output)},
	}
	reply.Stop, reply.StopDetail = stopOf(choice.FinishReason, choice.NativeFinishReason)
	if refusal := cmp.Or(message.Refusal.whole(), message.Content.refusal); !isBlank(refusal) {
		reply.Stop = StopRefusal
		reply.StopDetail = refusal
	}
	failed := slices.Contains(serverFaults, choice.FinishReason) || !isObject(choice.Message)
	switch {
	case !failed || reply.Stop != "":
	case isObject(choice.Error):
		return nil, noMessage(choice.Error)
	case isObject(answer.Error):
		return nil, noMessage(answer.Error)
	default:
		return nil, brokenReply(string(choice.FinishReason))
	}
	for _, call := range message.ToolCalls {
		reply.Calls = append(reply.Calls, ToolCall{string(call.ID), string(call.Function.Name), string(call.Function.Arguments)})
		private.Calls = append(private.Calls, call.chatSignature)
	}
	reply.checkCalls(choice.FinishReason == "tool_calls")
	var err error
	reply.Private, err = json.Marshal(private)
	return reply, err
}

func (m chatAnswerMessage) reasoning() chatReasoning {
	kept := chatReasoning{ReasoningDetails: m.ReasoningDetails, ThinkingBlocks: m.ThinkingBlocks}
	if m.ReasoningContent != nil {
		kept.ReasoningContent = new(m.ReasoningContent.whole())
	}
	if m.Reasoning != nil {
		kept.Reasoning = new(m.Reasoning.whole())
	}
	return kept
}

// readable takes the first field that has text, since a server that fills several repeats itself.
func (r chatReasoning) readable() string {
	for _, text := range []*string{r.ReasoningContent, r.Reasoning} {
		if text != nil && *text != "" {
			return *text
		}
	}
	var texts []string
	for _, raw := range r.ReasoningDetails {
		detail := decode[reasoningDetail](raw)
		texts = append(texts, detail.Text, detail.Summary)
	}
	return paragraphs(texts...)
}
