package llm

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// anyAnswer draws JSON of the providers' own names and words, in any shape.
func anyAnswer(t *rapid.T, depth int) any {
	names := strings.Fields("type id call_id name text content arguments input function thinking summary encrypted_content reasoning refusal error")
	kinds := strings.Fields("text thinking tool_use reasoning message function_call refusal output_text")
	switch shape := rapid.IntRange(0, 4).Draw(t, "shape"); {
	case depth == 0 || shape == 0:
		return rapid.SampledFrom([]any{nil, "", " ", "a", "{", `{"a":1}`, 7, true}).Draw(t, "leaf")
	case shape == 1:
		return []any{anyAnswer(t, depth-1), anyAnswer(t, depth-1), anyAnswer(t, depth-1)}
	}
	fields := map[string]any{"type": rapid.SampledFrom(kinds).Draw(t, "type")}
	for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 0, 4).Draw(t, "names") {
		fields[name] = anyAnswer(t, depth-1)
	}
	return fields
}

func TestWhateverWasReadCanBeSentBackWithEachCallOnce(t *testing.T) {
	for callMark, format := range map[string]struct {
		read    func([]byte) (*Reply, error)
		request func(*Conversation) any
	}{
		`"type":"function","function"`: {readChatReply, func(c *Conversation) any { return new(chat).request(c) }},
		`"type":"function_call",`:      {readResponse, func(c *Conversation) any { return new(responses).request(c) }},
		`"type":"tool_use",`:           {readAnthropicReply, func(c *Conversation) any { return new(anthropic).request(c) }},
	} {
		rapid.Check(t, func(t *rapid.T) {
			conversation, calls := &Conversation{}, 0
			for range 4 {
				items := []any{anyAnswer(t, 2), anyAnswer(t, 2)}
				message := map[string]any{"content": anyAnswer(t, 2), "tool_calls": items}
				body, _ := json.Marshal(map[string]any{"choices": map[string]any{"message": message}, "output": items, "content": items})
				reply, err := format.read(body)
				require.NoError(t, err)
				reply, err = newClient(Config{}, nil).finish(conversation, reply)
				require.NoError(t, err)
				conversation.Turns = append(conversation.Turns, Turn{reply, make([]string, max(1, len(reply.Calls)))})
				calls += len(reply.Calls)
			}
			ids := map[string]bool{}
			for _, turn := range conversation.history() {
				assert.True(t, len(turn.calls) > 0 || !isBlank(turn.text))
				for _, call := range turn.calls {
					ids[call.ID] = true
				}
			}
			assert.Len(t, ids, calls)
			assert.NotContains(t, ids, "")

			request, err := json.Marshal(format.request(conversation))
			require.NoError(t, err)
			assert.Equal(t, calls, strings.Count(string(request), callMark))
		})
	}
}

func TestAServerThatReadsEverythingIsNeverAccusedOfCutting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		conversation := &Conversation{Opening: strings.Repeat("w ", rapid.IntRange(1, 2000).Draw(t, "opening"))}
		reasoning := int64(0)
		for range 20 {
			// The fewest tokens that any tokenizer could need.
			tokens := countWords(conversation.Opening) + reasoning
			for _, turn := range conversation.Turns {
				tokens += countWords(turn.Answers...)
			}
			require.False(t, conversation.wasTruncated(tokens))

			reply := &Reply{Usage: Usage{Input: tokens}}
			if rapid.Bool().Draw(t, "calls") {
				reply.Calls = []ToolCall{{}}
				reasoning += rapid.Int64Range(0, 3000).Draw(t, "reasoning")
			} else {
				reasoning = 0 // as chat templates drop it at a user's message
			}
			answer := strings.Repeat("w ", rapid.IntRange(0, 1000).Draw(t, "answer"))
			conversation.Turns = append(conversation.Turns, Turn{reply, []string{answer}})
			if rapid.IntRange(0, 9).Draw(t, "trim") == 0 {
				conversation.trim()
			}
		}
	})
}

func TestUnquoteDecodesOnlyWhatTheSchemaWantsAsAListOrObject(t *testing.T) {
	properties := map[string]any{
		"query": map[string]any{"type": "string"},
		"list":  map[string]any{"type": "array", "items": map[string]any{"type": "object"}},
	}
	const unchanged = ""
	for arguments, want := range map[string]string{
		`{"list":"[{\"a\":1}]"}`:            `{"list":[{"a":1}]}`,
		`{"list":["{\"a\":1}"]}`:            `{"list":[{"a":1}]}`,
		`"{\"list\":\"[]\"}"`:               `{"list":[]}`,
		`{"list":"[]","query":"[\"x\"]"}`:   `{"list":[],"query":"[\"x\"]"}`,
		`{ "query": "{}", "other": "[1]" }`: unchanged,
		`{"list":"[{"}`:                     unchanged,
		`{"list":"null"}`:                   unchanged,
		`{"list":"[]","list":"[]"}`:         unchanged,
		`not JSON`:                          unchanged,
	} {
		if want == unchanged {
			want = arguments
		}
		assert.Equal(t, want, Unquote(arguments, properties))
	}
}
