package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
)

// responses speaks OpenAI's Responses API. The provider stores nothing, so each request holds the
// whole conversation, with the reasoning in encrypted form.
type responses struct {
	config   Config
	endpoint *endpoint
	// These are set once the provider has refused that option, which a run can do without.
	noSummary, noEncryption atomic.Bool
}

type responsesRequest struct {
	Model           string          `json:"model"`
	Instructions    string          `json:"instructions"`
	Input           []any           `json:"input"`
	Tools           []responsesTool `json:"tools,omitzero"`
	ToolChoice      string          `json:"tool_choice,omitzero"`
	MaxOutputTokens int64           `json:"max_output_tokens,omitzero"`
	Temperature     *float64        `json:"temperature,omitzero"`
	Reasoning       struct {
		Effort  string `json:"effort,omitzero"`
		Summary string `json:"summary,omitzero"`
	} `json:"reasoning,omitzero"`
	Store   bool     `json:"store"`
	Include []string `json:"include,omitzero"`
}

type responsesTool struct {
	Type string `json:"type"`
	openAIFunction
	// Strict, which is the default, would make every optional argument required.
	Strict bool `json:"strict"`
}

// The items of a request's input.
type (
	plainItem struct {
		Type    string `json:"type"`
		Role    string `json:"role"`
		Content string `json:"content"`
		Phase   string `json:"phase,omitzero"`
	}
	messageItem struct {
		Type    string       `json:"type"`
		ID      string       `json:"id"`
		Role    string       `json:"role"`
		Status  string       `json:"status"`
		Phase   string       `json:"phase,omitzero"`
		Content []outputText `json:"content"`
	}
	outputText struct {
		typedText
		Annotations []any `json:"annotations"`
	}
	reasoningItem struct {
		Type             string      `json:"type"`
		ID               string      `json:"id"`
		Summary          []typedText `json:"summary"`
		Content          []typedText `json:"content,omitempty"`
		EncryptedContent string      `json:"encrypted_content,omitzero"`
	}
	callItem struct {
		Type      string `json:"type"`
		ID        string `json:"id,omitzero"`
		CallID    string `json:"call_id"`
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
	callOutputItem struct {
		Type   string `json:"type"`
		CallID string `json:"call_id"`
		Output string `json:"output"`
	}
)

// outputItem has the fields of every kind of item that is read from an answer.
type outputItem struct {
	Type             string          `json:"type"`
	ID               string          `json:"id"`
	Phase            string          `json:"phase"`
	Content          json.RawMessage `json:"content"`
	Summary          json.RawMessage `json:"summary"`
	EncryptedContent string          `json:"encrypted_content"`
	CallID           looseText       `json:"call_id"`
	Name             looseText       `json:"name"`
	Arguments        looseText       `json:"arguments"`
}

func (r *responses) attempt(ctx context.Context, conversation *Conversation) (*Reply, error) {
	for {
		request := r.request(conversation)
		body, err := r.endpoint.post(ctx, request)
		if err == nil {
			return readResponse(body)
		}
		if !r.dropRefusedOption(request, err) {
			return nil, err
		}
	}
}

// A model that does not reason refuses both options. OpenAI also refuses summaries to an organisation that it has not verified.
var (
	summaryRefused    = anyOf(`reasoning.summar|unsupported parameter: 'reasoning'`)
	encryptionRefused = anyOf(`encrypted.content.{0,20}(not supported|unsupported)|(unsupported|unknown) .{0,20}\binclude\b`)
)

// dropRefusedOption reports whether the request had an option that later ones will go without.
func (r *responses) dropRefusedOption(request responsesRequest, err error) bool {
	failed, ok := errors.AsType[*failure](err)
	switch {
	case !ok || failed.status != http.StatusBadRequest || failed.stop() != "":
		return false
	case request.Include != nil && encryptionRefused.MatchString(failed.message):
		r.noEncryption.Store(true)
		return true
	case request.Reasoning.Summary != "" && summaryRefused.MatchString(failed.message):
		if r.noSummary.CompareAndSwap(false, true) {
			r.config.Warn("the provider gives no summaries of this model's reasoning, so the run goes on without them")
		}
		return true
	}
	return false
}

func (r *responses) request(conversation *Conversation) responsesRequest {
	request := responsesRequest{
		Model:           r.config.Model,
		Instructions:    conversation.System,
		Input:           []any{userItem(conversation.Opening)},
		ToolChoice:      openAIToolChoice(r.config, conversation),
		MaxOutputTokens: r.config.MaxTokens,
		Temperature:     r.config.Temperature,
	}
	if !r.noEncryption.Load() {
		request.Include = []string{"reasoning.encrypted_content"}
	}
	request.Reasoning.Effort = r.config.Effort
	if r.config.WantReasoning && r.config.Effort != "none" && !r.noSummary.Load() {
		request.Reasoning.Summary = "auto"
	}
	for _, tool := range conversation.Tools {
		request.Tools = append(request.Tools, responsesTool{Type: "function", openAIFunction: newOpenAIFunction(tool)})
	}
	itemIDs := idSet{}
	for _, turn := range conversation.history() {
		request.Input = append(request.Input, responsesAssistant(turn, itemIDs)...)
		if len(turn.calls) == 0 {
			request.Input = append(request.Input, userItem(turn.answers[0]))
		}
		for i, call := range turn.calls {
			request.Input = append(request.Input, callOutputItem{"function_call_output", call.ID, turn.answers[i]})
		}
	}
	return request
}

func userItem(text string) plainItem { return plainItem{Type: "message", Role: "user", Content: text} }

// responsesAssistant repeats a reply's items in their order. The provider refuses reasoning that it would have
// to look up, reasoning without the item that it led to, and an item's id without the reasoning that led to it.
func responsesAssistant(turn sentTurn, ids idSet) (items []any) {
	var pending []any
	add := func(item any) {
		items = append(append(items, pending...), item)
		pending = nil
	}
	calls, keepIDs := turn.calls, false
	for _, item := range decode[oneOrMany[outputItem]](turn.private) {
		text := decode[content](item.Content).text
		switch {
		case item.Type == "reasoning":
			sent := reasoningItem{
				Type:             item.Type,
				ID:               ids.distinct(item.ID, "rs_"),
				Summary:          textsAs("summary_text", item.Summary),
				Content:          textsAs("reasoning_text", item.Content),
				EncryptedContent: item.EncryptedContent,
			}
			keepIDs = sent.EncryptedContent != "" || len(sent.Content) > 0
			if keepIDs {
				pending = append(pending, sent)
			}
		case item.Type == "function_call" && len(calls) > 0:
			sent := callItem{Type: item.Type, CallID: calls[0].ID, Name: calls[0].Name, Arguments: calls[0].Arguments}
			if keepIDs {
				sent.ID = ids.distinct(item.ID, "fc_")
			}
			add(sent)
			calls = calls[1:]
		case item.Type != "message" || isBlank(text):
		case keepIDs:
			said := []outputText{{typedText: typedText{"output_text", text}}}
			add(messageItem{item.Type, ids.distinct(item.ID, "msg_"), "assistant", "completed", item.Phase, said})
		default:
			add(plainItem{item.Type, "assistant", text, item.Phase})
		}
	}
	if len(items) == 0 {
		return []any{plainItem{Type: "message", Role: "assistant", Content: turn.text}}
	}
	return items
}

func textsAs(kind string, parts []byte) (texts []typedText) {
	for _, part := range partsOf(parts) {
		texts = append(texts, typedText{kind, part.Text})
	}
	return texts
}

type responsesAnswer struct {
	Status            string          `json:"status"`
	Output            json.RawMessage `json:"output"`
	Error             json.RawMessage `json:"error"`
	IncompleteDetails struct {
		Reason looseText `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input  tokenCount `json:"input_tokens"`
		Output tokenCount `json:"output_tokens"`
	} `json:"usage"`
}

func readResponse(body []byte) (*Reply, error) {
	answer := decode[responsesAnswer](body)
	items := decode[oneOrMany[outputItem]](answer.Output)
	reply := &Reply{Usage: Usage{int64(answer.Usage.Input), int64(answer.Usage.Output)}, Private: []byte(answer.Output)}
	reply.Stop, reply.StopDetail = stopOf(answer.IncompleteDetails.Reason)
	reply.CutOff = answer.Status == "incomplete" && reply.Stop == ""
	switch {
	case isObject(answer.Error) || items == nil && answer.Status == "":
		return nil, noMessage(body)
	case !slices.Contains([]string{"", "completed", "incomplete"}, answer.Status):
		return nil, brokenReply(answer.Status)
	}
	var texts, thoughts []string
	for _, item := range items {
		said := decode[content](item.Content)
		switch item.Type {
		case "reasoning":
			thoughts = append(thoughts, cmp.Or(said.whole(), decode[content](item.Summary).whole()))
		case "message":
			texts = append(texts, said.text)
			if !isBlank(said.refusal) {
				reply.Stop = StopRefusal
				reply.StopDetail = said.refusal
			}
		case "function_call":
			reply.Calls = append(reply.Calls, ToolCall{string(item.CallID), string(item.Name), string(item.Arguments)})
		}
	}
	reply.Text = paragraphs(texts...)
	reply.Reasoning = paragraphs(thoughts...)
	return reply, nil
}
