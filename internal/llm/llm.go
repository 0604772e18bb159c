// Package llm talks to language models, with one shape of conversation for every provider.
//
// Its clients send only what the providers document, and read what compatible servers really answer.
package llm

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Model continues a conversation. It is safe for concurrent use.
type Model interface {
	// Complete gives an error only if the model had no say. A refusal, a full context and a call
	// that the provider could not parse are replies with a Stop, whatever their HTTP status was.
	Complete(ctx context.Context, conversation *Conversation) (*Reply, error)
}

// Config says which model to reach, and how.
type Config struct {
	// BaseURL is empty for the provider's own service.
	BaseURL, APIKey, Model string
	// OpenAIAPI is ResponsesAPI or ChatAPI, or empty for the base URL's default.
	OpenAIAPI string
	// Header is sent with each request, and replaces the client's own headers of the same names.
	Header http.Header
	// MaxTokens is 0, and Temperature nil, to leave them to the provider.
	MaxTokens   int64
	Temperature *float64
	// Effort is how hard a reasoning model thinks, in the provider's words, or empty.
	Effort string
	// RequireCall has the server force a tool call in each reply.
	RequireCall bool
	// WantReasoning asks for a summary of the reasoning from the providers that hide it by default.
	WantReasoning bool
	// Timeout bounds one attempt.
	Timeout time.Duration
	Retries int
	// Warn is given a line for the user, such as the news of an attempt that will be repeated.
	Warn func(line string)
}

// Conversation is everything that a model is sent.
type Conversation struct {
	System  string
	Tools   []Tool
	Opening string
	Turns   []Turn

	// trimmedAt is the number of turns that there were when earlier answers were last shortened.
	trimmedAt int
}

// Turn is a reply and what the model was told in return.
type Turn struct {
	Reply *Reply
	// Answers has one text per tool call, or a single one if the reply made no call.
	Answers []string
}

// Reply is one message of the model's. Run files store it as JSON.
type Reply struct {
	Text string `json:"text,omitzero"`
	// Reasoning is what the provider shows of the model's thinking, which may be a summary or nothing.
	Reasoning string     `json:"reasoning,omitzero"`
	Calls     []ToolCall `json:"calls,omitzero"`
	// CutOff means that the reply ended at the token limit.
	CutOff bool `json:"cut_off,omitzero"`
	// Stop is set if the turn failed, and the reply then has no calls. StopDetail has the provider's words for it.
	Stop       Stop   `json:"stop,omitzero"`
	StopDetail string `json:"stop_detail,omitzero"`
	// InputTruncated means that Usage shows that the server left out part of the conversation.
	InputTruncated bool  `json:"input_truncated,omitzero"`
	Usage          Usage `json:"usage"`
	// Private is what the provider wants back with later requests, such as signed reasoning.
	Private jsontext.Value `json:"private,omitzero"`
}

// ToolCall is a request to run a tool. It is as the model wrote it, valid or not.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Usage counts tokens. Input includes those that were read from a cache.
type Usage struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
}

// Add counts more tokens.
func (u *Usage) Add(more Usage) {
	u.Input += more.Input
	u.Output += more.Output
}
