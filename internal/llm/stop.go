package llm

import (
	"errors"
	"fmt"
	"strings"
)

// Stop names a way in which a turn can fail although the provider works.
type Stop string

const (
	// StopRefusal means that the model, or a filter in front of it, declined to go on.
	StopRefusal Stop = "refusal"
	// StopContextFull means that the conversation has outgrown the model's context.
	StopContextFull Stop = "context_full"
	// StopMalformedCall means that the provider could not parse the model's tool call.
	StopMalformedCall Stop = "malformed_call"
)

// The ways in which a model can fail to finish.
var (
	ErrRefused       = errors.New("the model or its provider refused")
	ErrContextFull   = errors.New("the model's context is full")
	ErrMalformedCall = errors.New("the provider could not parse the model's tool call")
	ErrCutOff        = errors.New("its reply was cut off at the token limit")
	ErrTooManyTurns  = errors.New("it did not finish within its turns")
)

// What a model is told when a call of its own was not run.
const (
	MalformedCallAnswer = "ERROR: your tool call could not be parsed. Call one of the tools, with a JSON object that fits its schema."
	CutOffAnswer        = "ERROR: your reply was cut off at the token limit, so its last action was not run. Be shorter."
)

// stopsByCode holds the providers' stop reasons and error codes, which do not clash.
var stopsByCode = map[string]Stop{
	"refusal":                      StopRefusal, // Anthropic
	"content_filter":               StopRefusal, // OpenAI, Azure
	"content_policy_violation":     StopRefusal,
	"cyber_policy":                 StopRefusal,
	"bio_policy":                   StopRefusal,
	"responsibleaipolicyviolation": StopRefusal,
	"content_filtered":             StopRefusal, // Bedrock
	"guardrail_intervened":         StopRefusal,
	"safety":                       StopRefusal, // Gemini
	"prohibited_content":           StopRefusal,
	"blocklist":                    StopRefusal,
	"recitation":                   StopRefusal,
	"spii":                         StopRefusal,
	"data_inspection_failed":       StopRefusal, // Alibaba
	"sensitive":                    StopRefusal, // Z.ai

	"context_length_exceeded":          StopContextFull, // OpenAI and many others
	"string_above_max_length":          StopContextFull,
	"model_max_prompt_tokens_exceeded": StopContextFull,
	"context_window_exceeded":          StopContextFull,
	"model_context_window_exceeded":    StopContextFull, // Anthropic
	"request_too_large":                StopContextFull,
	"prompt_too_long":                  StopContextFull, // the claude program
	"blocking_limit":                   StopContextFull,
	"exceed_context_size_error":        StopContextFull, // llama.cpp
	"model_length":                     StopContextFull, // Mistral

	"tool_use_failed":              StopMalformedCall, // Groq
	"output_parse_failed":          StopMalformedCall,
	"malformed_function_call":      StopMalformedCall, // Gemini
	"unexpected_tool_call":         StopMalformedCall,
	"malformed_tool_use":           StopMalformedCall, // Bedrock
	"malformed_model_output":       StopMalformedCall,
	"schema_enforcement_failed":    StopMalformedCall, // Anthropic
	"malformed_tool_use_exhausted": StopMalformedCall, // the claude program
}

// stopOf gives the stop of the first code that has one, and that code.
func stopOf(codes ...looseText) (Stop, string) {
	for _, code := range codes {
		// Gemini puts a category first, as in "function_call_filter: MALFORMED_FUNCTION_CALL".
		for name := range strings.SplitSeq(strings.ToLower(string(code)), ":") {
			if stop := stopsByCode[strings.TrimSpace(name)]; stop != "" {
				return stop, string(code)
			}
		}
	}
	return "", ""
}

var errorsByStop = map[Stop]error{StopRefusal: ErrRefused, StopContextFull: ErrContextFull, StopMalformedCall: ErrMalformedCall}

func (s Stop) err(detail string) error {
	if kind := errorsByStop[s]; kind != nil {
		return fmt.Errorf("%w (%s)", kind, detail)
	}
	return nil
}

// Err gives the error for the reply's Stop, or nil if it has none.
func (r *Reply) Err() error { return r.Stop.err(r.StopDetail) }

// checkCalls notes a call that the stop reason announced and the provider then dropped.
func (r *Reply) checkCalls(announced bool) {
	if announced && len(r.Calls) == 0 && r.Stop == "" {
		r.Stop = StopMalformedCall
		r.StopDetail = "it announced a call and sent none"
	}
}

// IsCutOff reports whether a call was still being written at the token limit. A provider may
// close its braces, so it can look whole.
func (r *Reply) IsCutOff(call int) bool { return r.CutOff && call == len(r.Calls)-1 }
