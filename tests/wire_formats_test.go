package tests

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// wireFormat is one provider's protocol. read fails the test for what the real service refuses.
type wireFormat struct {
	flags                          []string
	path, keyVariable, urlVariable string
	read                           func(*testing.T, *prompt)
	write                          func(says, prompt) any
}

var wireFormats = map[string]wireFormat{
	"openai":    {[]string{"--policy", "openai"}, "/v1/chat/completions", "HF_TOKEN", "API_BASE_URL", readChat, writeChat},
	"responses": {[]string{"--policy", "openai", "--openai-api", "responses"}, "/v1/responses", "OPENAI_API_KEY", "OPENAI_BASE_URL", readResponses, writeResponses},
	"anthropic": {[]string{"--policy", "anthropic"}, "/v1/messages", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", readAnthropic, writeAnthropic},
}

const (
	thought = "thinking"
	// refusalWords are given as the reason where a wire format has a place for one.
	refusalWords = "That looks like hacking."
)

// openCalls checks that each call has an id of its own and is answered once, in order.
type openCalls struct {
	*testing.T
	seen, unanswered []any
}

func (c *openCalls) open(id, name, arguments any) {
	assert.NotEmpty(c, id)
	assert.NotContains(c, c.seen, id)
	assert.Regexp(c, `^[a-zA-Z0-9_-]{1,64}$`, name)
	if text, isText := arguments.(string); isText {
		_ = json.Unmarshal([]byte(text), &arguments) // broken ones stay a string, which fails below
	}
	assert.IsType(c, object{}, arguments)
	c.seen = append(c.seen, id)
	c.unanswered = append(c.unanswered, id)
}

func (c *openCalls) answer(id any) {
	if assert.NotEmpty(c, c.unanswered) {
		assert.Equal(c, c.unanswered[0], id)
		c.unanswered = c.unanswered[1:]
	}
}

func readChat(t *testing.T, p *prompt) {
	calls := openCalls{T: t}
	p.system = at(list(p.body["messages"])[0], "content").(string)
	for _, message := range list(p.body["messages"])[1:] {
		switch at(message, "role") {
		case "assistant":
			assert.Empty(t, calls.unanswered)
			p.turn++
			if at(message, "tool_calls") == nil {
				assert.NotEmpty(t, at(message, "content"))
			} else {
				assert.Equal(t, thought, at(message, "reasoning_content"))
			}
			for _, call := range list(at(message, "tool_calls")) {
				calls.open(at(call, "id"), at(call, "function", "name"), at(call, "function", "arguments").(string))
			}
			continue
		case "tool":
			calls.answer(at(message, "tool_call_id"))
		}
		p.told = append(p.told, at(message, "content").(string))
	}
	assert.Empty(t, calls.unanswered)
}

func writeChat(s says, p prompt) any {
	message, finish := object{"role": "assistant", "content": s.text, "reasoning_content": thought}, "stop"
	for i, call := range s.calls {
		finish = "tool_calls"
		message["tool_calls"] = append(list(message["tool_calls"]), object{
			"id": s.callID("call_", p, i), "type": "function", "function": object{"name": call.name, "arguments": call.arguments},
		})
	}
	switch {
	case s.cutOff:
		finish = "length"
	case s.refuses:
		finish = "content_filter"
	case s.outOfContext:
		finish = "model_length"
	}
	return object{
		"id": "chatcmpl-1", "object": "chat.completion", "choices": []any{object{"index": 0, "message": message, "finish_reason": finish}},
		"usage": object{"prompt_tokens": s.inputTokens, "completion_tokens": 10, "total_tokens": s.inputTokens + 10},
	}
}

func (s says) callID(prefix string, p prompt, number int) string {
	if s.repeatsIDs {
		return prefix
	}
	return fmt.Sprint(prefix, p.turn, number)
}

func readResponses(t *testing.T, p *prompt) {
	assert.Equal(t, false, p.body["store"])
	for _, tool := range list(p.body["tools"]) {
		assert.Equal(t, false, at(tool, "strict"))
	}
	p.system = p.body["instructions"].(string)
	calls := openCalls{T: t}
	var ids []any
	previous := "user"
	for _, item := range list(p.body["input"]) {
		kind := at(item, "type").(string)
		if at(item, "role") == "user" || kind == "function_call_output" {
			assert.NotEqual(t, "reasoning", previous, "reasoning needs the item that it led to")
			if kind == "function_call_output" {
				calls.answer(at(item, "call_id"))
			}
			p.told = append(p.told, cmp.Or(at(item, "content"), at(item, "output")).(string))
			previous = "user"
			continue
		}
		if previous == "user" {
			assert.Empty(t, calls.unanswered)
			assert.Equal(t, at(item, "id") != nil, kind == "reasoning", "an item with an id needs the reasoning that led to it")
			p.turn++
		}
		if id := at(item, "id"); id != nil {
			assert.NotContains(t, ids, id)
			ids = append(ids, id)
		}
		switch kind {
		case "reasoning":
			assert.Equal(t, "encrypted", at(item, "encrypted_content"))
		case "function_call":
			calls.open(at(item, "call_id"), at(item, "name"), at(item, "arguments").(string))
		}
		previous = kind
	}
	assert.Empty(t, calls.unanswered)
}

func writeResponses(s says, p prompt) any {
	said := object{"type": "output_text", "text": s.text, "annotations": []any{}}
	if s.refuses {
		said = object{"type": "refusal", "refusal": refusalWords}
	}
	reasoning := object{"type": "reasoning", "id": s.callID("rs_", p, 0), "summary": []any{object{"type": "summary_text", "text": thought}}}
	if slices.Contains(list(p.body["include"]), "reasoning.encrypted_content") {
		reasoning["encrypted_content"] = "encrypted"
	}
	output := []any{
		reasoning,
		object{"type": "message", "id": s.callID("msg_", p, 0), "role": "assistant", "status": "completed", "content": []any{said}},
	}
	for i, call := range s.calls {
		output = append(output, object{"type": "function_call", "id": s.callID("fc_", p, i), "call_id": s.callID("call_", p, i), "name": call.name, "arguments": call.arguments})
	}
	response := object{"object": "response", "status": "completed", "error": nil, "output": output, "usage": object{"input_tokens": s.inputTokens, "output_tokens": 10}}
	switch {
	case s.cutOff:
		response["status"] = "incomplete"
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	case s.outOfContext:
		response["status"] = "failed"
		response["error"] = object{"code": "context_length_exceeded", "message": "Too much."}
	}
	return response
}

// signature binds a thinking block to all that came before it, as Anthropic's does.
func signature(p prompt, messages []any) string {
	before, _ := json.Marshal([]any{p.body["system"], p.body["tools"], messages})
	return fmt.Sprintf("%x", sha256.Sum256(before))
}

func readAnthropic(t *testing.T, p *prompt) {
	assert.Positive(t, p.body["max_tokens"])
	assert.NotEmpty(t, p.header.Get("Anthropic-Version"))
	p.system = at(list(p.body["system"])[0], "text").(string)
	calls := openCalls{T: t}
	messages := list(p.body["messages"])
	for i, message := range messages {
		assert.Equal(t, []string{"user", "assistant"}[i%2], at(message, "role"))
		assert.NotEmpty(t, at(message, "content"))
		if i%2 == 1 {
			assert.Empty(t, calls.unanswered)
			p.turn++
		}
		for _, block := range list(at(message, "content")) {
			switch at(block, "type") {
			case "thinking":
				assert.Equal(t, signature(*p, messages[:i]), at(block, "signature"), "what came before a thinking block was changed")
			case "tool_use":
				calls.open(at(block, "id"), at(block, "name"), at(block, "input").(object))
			case "tool_result":
				calls.answer(at(block, "tool_use_id"))
				p.told = append(p.told, at(list(at(block, "content"))[0], "text").(string))
			case "text":
				assert.NotEmpty(t, strings.TrimSpace(at(block, "text").(string)))
				if i%2 == 0 {
					p.told = append(p.told, at(block, "text").(string))
				}
			}
		}
	}
	assert.Empty(t, calls.unanswered)
}

func writeAnthropic(s says, p prompt) any {
	message := object{
		"id": "msg_1", "type": "message", "role": "assistant", "stop_reason": "end_turn",
		"usage": object{"input_tokens": s.inputTokens - 60, "cache_read_input_tokens": 60, "output_tokens": 10},
	}
	content := []any{object{"type": "thinking", "thinking": thought, "signature": signature(p, list(p.body["messages"]))}, object{"type": "text", "text": s.text}}
	for i, call := range s.calls {
		input := object{}
		_ = json.Unmarshal([]byte(call.arguments), &input) // this API always gives an object
		content = append(content, object{"type": "tool_use", "id": s.callID("toolu_", p, i), "name": call.name, "input": input})
		message["stop_reason"] = "tool_use"
	}
	message["content"] = content
	switch {
	case s.cutOff:
		message["stop_reason"] = "max_tokens"
	case s.refuses:
		message["stop_reason"] = "refusal"
		message["stop_details"] = object{"type": "refusal", "category": "cyber", "explanation": refusalWords}
	case s.outOfContext:
		message["stop_reason"] = "model_context_window_exceeded"
	}
	return message
}
