package llm

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var protocols = map[string]func(Config) Model{
	"chat":      NewOpenAI,
	"anthropic": NewAnthropic,
	"responses": func(config Config) Model {
		config.OpenAIAPI = ResponsesAPI
		return NewOpenAI(config)
	},
}

func configFor(t *testing.T, handler http.HandlerFunc) Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Config{BaseURL: server.URL, APIKey: "key", Timeout: time.Minute, Warn: func(string) {}}
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func underWay() *Conversation {
	return &Conversation{System: "s", Opening: "o", Turns: []Turn{{Reply: &Reply{Text: "t"}, Answers: []string{"a"}}}}
}

func chatSaying(message string) string { return `{"choices":[{"message":` + message + `}]}` }

func TestRepliesAreReadAsServersReallySendThem(t *testing.T) {
	search := []ToolCall{{"1", "search", `{"query":"x"}`}}
	for _, row := range []struct {
		protocol, body string
		want           Reply
	}{
		{"chat", chatSaying(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"a"},"b",{"type":"image_url"}]}`), Reply{Text: "ab", Reasoning: "hm"}},
		{"chat", chatSaying(`{"content":{"type":"text","text":"a"},"refusal":null,"tool_calls":null}`), Reply{Text: "a"}},
		{"chat", chatSaying(`{"content":"a","reasoning":"hm","reasoning_content":"hm","refusal":""}`), Reply{Text: "a", Reasoning: "hm"}},
		{"chat", chatSaying(`{"reasoning_details":[{"type":"reasoning.summary","summary":"hm"}]}`), Reply{Reasoning: "hm"}},
		{"chat", chatSaying(`{"tool_calls":{"id":1,"function":{"name":"search","arguments":{"query":"x"}}}}`), Reply{Calls: search}},
		{"chat", chatSaying(`{"content":"a\ud800` + "\xff" + `","content":"b\ud800"}`), Reply{Text: "b\ufffd"}},
		{"chat", chatSaying(`{"refusal":"No."}`), Reply{Stop: StopRefusal, StopDetail: "No."}},
		{"chat", chatSaying(`{"content":[{"type":"refusal","refusal":"No."}]}`), Reply{Stop: StopRefusal, StopDetail: "No."}},
		{"chat", `{"choices":[{"finish_reason":"content_filter"}]}`, Reply{Stop: StopRefusal, StopDetail: "content_filter"}},
		{"chat", `{"choices":[{"message":{},"finish_reason":"error","native_finish_reason":"MALFORMED_FUNCTION_CALL"}]}`, Reply{Stop: StopMalformedCall, StopDetail: "MALFORMED_FUNCTION_CALL"}},
		{"chat", `{"choices":[{"finish_reason":"error","error":{"code":"tool_use_failed","message":"m"}}]}`, Reply{Stop: StopMalformedCall, StopDetail: "m"}},
		{"chat", `{"created":"today","choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":"12","completion_tokens":3.0}}`, Reply{Text: "a", Usage: Usage{12, 3}}},
		{"chat", `{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":-1,"completion_tokens":1e99}}`, Reply{Text: "a"}},
		{"chat", `{"choices":[{"finish_reason":"error"}],"error":{"code":"context_length_exceeded","message":"m"}}`, Reply{Stop: StopContextFull, StopDetail: "m"}},
		{"chat", `{"choices":[{"message":{},"finish_reason":"tool_calls"}]}`, Reply{Stop: StopMalformedCall, StopDetail: "it announced a call and sent none"}},
		{"responses", `{"output":[{"type":"reasoning","content":[{"type":"reasoning_text","text":"hm"}]},{"type":"new"},{"type":"message","content":"a"}]}`, Reply{Text: "a", Reasoning: "hm"}},
		{"responses", `{"output":[{"type":"function_call","call_id":"1","name":"search","arguments":{"query":"x"}}]}`, Reply{Calls: search}},
		{"responses", `{"status":"incomplete","incomplete_details":{"reason":"content_filter"},"output":[]}`, Reply{Stop: StopRefusal, StopDetail: "content_filter"}},
		{"responses", `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}`, Reply{CutOff: true}},
		{"anthropic", `{"content":"a","usage":null}`, Reply{Text: "a"}},
		{"anthropic", `{"content":null,"stop_reason":"refusal","stop_details":null}`, Reply{Stop: StopRefusal, StopDetail: "refusal"}},
		{"anthropic", `{"content":[{"type":"tool_use","id":"1","name":"search","input":"{\"query\":\"x\"}"}]}`, Reply{Calls: search}},
	} {
		reply, err := protocols[row.protocol](configFor(t, answering(200, row.body))).Complete(t.Context(), underWay())
		require.NoError(t, err, row.body)
		reply.Private = nil
		assert.Equal(t, row.want, *reply, row.body)
	}
}

func TestAnErrorIsKnownByItsCodeFirstAndItsWordingSecond(t *testing.T) {
	const outage = Stop("")
	for _, row := range []struct {
		status int
		body   string
		want   Stop
	}{
		{400, `{"error":{"code":"context_length_exceeded","message":"Zu lang."}}`, StopContextFull},
		{500, `{"error":{"code":400,"type":"exceed_context_size_error","message":"try increasing it"}}`, StopContextFull},
		{413, `{"type":"error","error":{"type":"request_too_large","message":"Too many bytes"}}`, StopContextFull},
		{200, `{"error":{"code":"context_length_exceeded"}}`, StopContextFull},
		{422, "{\"error\":\"Input validation error: `inputs` must have less than 2048 tokens. Given: 2050\"}", StopContextFull},
		{400, `{"object":"error","message":"The decoder prompt (length 9000) is longer than the maximum model length of 8192."}`, StopContextFull},
		{400, `[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, StopContextFull},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, StopContextFull},
		{400, `{"detail":"Input is too long for requested model."}`, StopContextFull},
		{400, `{"statusCode":400,"error":"Bad Request","message":"Over the context window"}`, StopContextFull},
		{500, `the input length exceeds the context length`, StopContextFull},
		{400, `{"message":"Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens)."}`, StopContextFull},
		{400, `{"error":{"message":"max_tokens must be at least 1, got -53."}}`, StopContextFull},
		{400, `{"error":{"message":"Invalid request: Your request exceeded model token limit: 262144"}}`, StopContextFull},
		{400, `{"error":{"message":"prompt token count of 130000 exceeds the limit of 128000"}}`, StopContextFull},
		{400, `{"error":{"code":"1261","message":"Prompt exceeds max length"}}`, StopContextFull},
		{400, `{"message":"too many tokens: the prompt cannot exceed 128000"}`, StopContextFull},
		{500, `{"error":{"message":"context shift is disabled"}}`, StopContextFull},

		{500, `{"error":{"message":"XML syntax error on line 8: element <function> closed by </parameter>"}}`, StopMalformedCall},
		{400, `{"error":{"message":"1 validation error for list[function-wrap[__log_extra_fields__()]]\n  Invalid JSON: EOF while parsing"}}`, StopMalformedCall},
		{400, `{"error":{"code":"tool_use_failed","message":"the context length is fine"}}`, StopMalformedCall},
		{400, `{"error":{"message":"m","failed_generation":"{"}}`, StopMalformedCall},
		{500, `{"error":{"code":500,"message":"Failed to parse tool call arguments as JSON: parse error","type":"server_error"}}`, StopMalformedCall},
		{500, `{"error":{"message":"Failed to parse input at pos 12: maximum context length was flagged"}}`, StopMalformedCall},

		{403, `{"code":"The caller does not have permission","error":"Content violates usage guidelines."}`, StopRefusal},
		{400, `{"error":{"code":"invalid_prompt","message":"Invalid prompt: we've limited access to this content for safety reasons."}}`, StopRefusal},
		{400, `{"error":{"code":"cyber_policy","message":"m"}}`, StopRefusal},
		{400, `{"error":{"code":"invalid_prompt","message":"Invalid prompt: your prompt was flagged as potentially violating our usage policy."}}`, StopRefusal},
		{403, `{"error":{"code":403,"message":"This model requires moderation. Your input was flagged for violence."}}`, StopRefusal},

		{413, `{"error":{"code":"rate_limit_exceeded","message":"Too many input tokens this minute; reduce the length of the messages."}}`, outage},
		{429, `{"error":{"message":"Your input tokens would exceed this minute's limit"}}`, outage},
		{403, `{"error":{"message":"Your account has been flagged for review."}}`, outage},
		{500, `{"error":{"message":"could not allocate a cache for context size 8192"}}`, outage},
		{400, `{"error":{"message":"Invalid schema for function 'search'"}}`, outage},
		{400, `{"error":{"message":"Unknown field in ` + strings.Repeat("x ", 300) + `prompt is too long"}}`, outage},
		{422, `{"message":{"detail":[{"msg":"Extra inputs are not permitted","input":"prompt is too long"}]}}`, outage},
		{400, `{"error":{"message":"Could not determine the context length of this model"}}`, outage},
		{404, `{"error":{"code":"model_not_found"}}`, outage},
	} {
		for name, connect := range protocols {
			reply, err := connect(configFor(t, answering(row.status, row.body))).Complete(t.Context(), underWay())
			if row.want == outage {
				require.ErrorContains(t, err, fmt.Sprint("answered ", row.status), "%s: %s", name, row.body)
				continue
			}
			require.NoError(t, err, "%s: %s", name, row.body)
			assert.Equal(t, row.want, reply.Stop, "%s: %s", name, row.body)
		}
	}
}

func TestAServerThatGaveUpIsAnOutageWhateverTheModelHadWritten(t *testing.T) {
	for _, reason := range []string{"error", "aborted", "insufficient_system_resource", "network_error"} {
		body := `{"choices":[{"finish_reason":"` + reason + `","message":{"content":"prompt is too long"}}]}`
		_, err := NewOpenAI(configFor(t, answering(200, body))).Complete(t.Context(), underWay())
		assert.ErrorContains(t, err, reason)
	}
}

func TestAKeyIsMaskedHoweverItIsQuoted(t *testing.T) {
	for _, body := range []string{`{"key":"Zq9\/secret+VALUE="}`, `bad Zq9%2Fsecret%2BVALUE%3D`} {
		config := configFor(t, answering(401, body))
		config.APIKey = "Zq9/secret+VALUE="
		_, err := NewOpenAI(config).Complete(t.Context(), underWay())
		assert.ErrorContains(t, err, "[hidden]")
	}
}

func TestArgumentsThatAServerWouldRefuseDoNotGoBack(t *testing.T) {
	assert.JSONEq(t, `{"a":[1]}`, validArguments(`{"a":[1]}`))
	assert.Equal(t, "{}", validArguments(`{"a":1`+strings.Repeat(" ", 1<<20)+`}`))
	assert.Equal(t, "{}", validArguments(`{"a":`+strings.Repeat("[", 9000)+strings.Repeat("]", 9000)+`}`))
}

func TestItemsLoseTheirIDsWithTheReasoningThatCannotGoBack(t *testing.T) {
	reply, err := readResponse([]byte(`{"output":[{"type":"reasoning","id":"rs_1"},{"type":"message","id":"msg_1","content":"a"},
		{"type":"function_call","id":"fc_1","call_id":"c","name":"n","arguments":"{}"}]}`))
	require.NoError(t, err)
	request := new(responses).request(&Conversation{Turns: []Turn{{reply, []string{"b"}}}})
	assert.Equal(t, []any{
		plainItem{Type: "message", Role: "assistant", Content: "a"}, callItem{Type: "function_call", CallID: "c", Name: "n", Arguments: "{}"},
	}, request.Input[1:3])
}

func TestAnOversizedReplyIsRefusedWithoutBeingReadOrAskedForAgain(t *testing.T) {
	endless := func(w io.Writer) {
		chunk := []byte(strings.Repeat("a", 1<<20))
		for range 4 * maxReplyBytes >> 20 {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"long":       func(w http.ResponseWriter, _ *http.Request) { endless(w) },
		"many items": answering(200, `{"choices":[`+strings.Repeat("{},", maxReplyTokens)+`{}]}`),
		"compressed": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			endless(packed)
			_ = packed.Close()
		},
	} {
		config := configFor(t, handler)
		config.Retries = 3
		_, err := NewOpenAI(config).Complete(t.Context(), underWay())
		assert.ErrorContains(t, err, "over the limit of 16 MiB or 250000 JSON tokens (attempt 1)", name)
	}
}

func TestARedirectIsFollowedOnlyWithinTheNamedServer(t *testing.T) {
	var reached atomic.Bool
	other := configFor(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	config := configFor(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved/chat/completions":
			http.Redirect(w, r, "/here", http.StatusPermanentRedirect)
		case "/here":
			fmt.Fprint(w, chatSaying(`{"content":"a"}`))
		default:
			http.Redirect(w, r, other.BaseURL, http.StatusTemporaryRedirect)
		}
	})
	_, err := NewOpenAI(config).Complete(t.Context(), underWay())
	require.ErrorContains(t, err, "is not followed")
	assert.False(t, reached.Load())

	config.BaseURL += "/moved"
	_, err = NewOpenAI(config).Complete(t.Context(), underWay())
	assert.NoError(t, err)
}

func TestTheBaseURLMayBeWrittenInAnyUsualWay(t *testing.T) {
	for _, row := range [][3]string{
		{"chat", "/v1/", "/v1/chat/completions"},
		{"chat", "/v1/chat/completions", "/v1/chat/completions"},
		{"responses", "/openai?api-version=1", "/openai/responses?api-version=1"},
		{"anthropic", "", "/v1/messages"},
		{"anthropic", "/proxy/v1/", "/proxy/v1/messages"},
	} {
		config := configFor(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, "at "+r.RequestURI+" end", 404) })
		config.BaseURL += row[1]
		_, err := protocols[row[0]](config).Complete(t.Context(), underWay())
		assert.ErrorContains(t, err, "at "+strings.Replace(row[2], "api-version=1", "[hidden]", 1)+" end")
	}
}

func TestOnlyOpenAIsOwnAddressGetsResponsesByDefault(t *testing.T) {
	for address, want := range map[string]string{
		"": ResponsesAPI, "https://API.openai.com/v1": ResponsesAPI, "https://eu.api.openai.com/v1": ResponsesAPI,
		"http://127.0.0.1:8000/v1": ChatAPI, "https://api.openai.com.example.com/v1": ChatAPI, "https://notapi.openai.com": ChatAPI,
	} {
		assert.Equal(t, want, DefaultOpenAIAPI(address), address)
	}
}

func TestReasoningGoesBackUnderTheNameThatItCameBy(t *testing.T) {
	for _, fields := range []string{
		`"reasoning":"hm"`, `"reasoning_content":""`, `"reasoning":"a","reasoning_content":"b"`, `"reasoning_details":[{"data":"x"}]`, `"thinking_blocks":[{"signature":"s"}]`,
		`"tool_calls":[{"id":"1","type":"function","function":{"name":"n","arguments":"{}"},"extra_content":{"google":{"thought_signature":"s"}}}]`,
	} {
		message := `{"role":"assistant","content":"a",` + fields + `}`
		var sent struct{ Messages []json.RawMessage }
		model := NewOpenAI(configFor(t, func(w http.ResponseWriter, r *http.Request) {
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&sent))
			fmt.Fprint(w, chatSaying(message))
		}))
		conversation := &Conversation{}
		for range 2 {
			reply, err := model.Complete(t.Context(), conversation)
			require.NoError(t, err)
			conversation.Turns = append(conversation.Turns, Turn{reply, []string{"a"}})
		}
		assert.JSONEq(t, message, string(sent.Messages[2]))
	}
}
