package llm

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}

// These errors are about the account, though they often speak of tokens, context and limits.
var (
	accountStatuses = []int{http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusTooManyRequests}
	accountCode     = anyOf(`rate_?limit|quota|billing|overloaded|authentication|api_key`)
)

func (f *failure) isAboutAccount() bool {
	isAccountCode := func(code looseText) bool { return accountCode.MatchString(string(code)) }
	return slices.Contains(accountStatuses, f.status) || slices.ContainsFunc(f.codes, isAccountCode)
}

// The wording of servers that have no code for these.
var (
	malformedCallWords = anyOf(
		`(error parsing|(failed|unable) to (parse|generate)|could not parse) (the |a )?(model's )?(tool|function)[ _]?call`,
		`(malformed|invalid) (tool|function)[ _]call (generated|from the model)|model (produced|generated) (an )?invalid`,
		`XML syntax error|expected element type <function>`,                                   // Ollama
		`failed to parse input at pos|model produced output that does not match`,              // llama.cpp
		`failed to call a function|tool call validation failed`,                               // Groq
		`unexpected tokens remaining in message header|validation errors? for list\[function`, // vLLM
	)
	refusalWords = anyOf(
		`content (filtering|management) policy|ContentPolicyViolation`,           // Anthropic, Azure, LiteLLM
		`(prompt|input|content|request|message) (was|has been) flagged`,          // OpenAI, OpenRouter
		`access to this content for safety reasons`,                              // OpenAI
		`content violates usage|content exists risk|unsafe or sensitive content`, // xAI, DeepSeek, Z.ai
	)
	contextFullWords = anyOf(
		`(exceed\w*|(longer|larger|greater) than) .{0,60}(context[ _](length|window|size|limit)|max(imum)?[ _]model[ _]len)`,
		`context[ _](length|window|size|limit) .{0,20}(exceeded|full)|maximum (context|prompt) length|ContextWindowExceeded`,
		`\b(prompt|input)( tokens?)?( count| length)?( \(.{1,20}\)| of \d+)? (exceeds?|is too long)`,
		`too many (input )?tokens|exceeded model token limit|reduce the length of the messages|range of input length`,
		`max_tokens must be at least 1, got -`,                 // vLLM, which has subtracted the prompt from the context
		`context shift is disabled`,                            // llama.cpp
		"`inputs` (tokens .{0,30}must be|must have less than)", // Text Generation Inference
	)
	// These two together are enough only in an error that would never go away by itself.
	contextWords = anyOf(`context[ _](length|window|size|limit)|maximum model length`)
	excessWords  = anyOf(`exceed|\bover|\btoo |beyond|\bfit|reach|\d+ tokens`)

	// quotedInput starts the part of a validation error that repeats the request.
	quotedInput = anyOf(`['"]input['"]: ?|input_value=`)
)

// stop tells whether the failure is the conversation's doing: by its codes first, and by its wording second.
func (f *failure) stop() Stop {
	if stop, _ := stopOf(f.codes...); stop != "" {
		return stop
	}
	// Neither evidence nor a model's words may decide, so what a message quotes is left out as far as can be told.
	words := quotedInput.Split(fmt.Sprintf("%.*s", maxErrorChars, f.message), 2)[0]
	switch {
	case f.isAboutAccount():
		return ""
	case f.generation != "" || malformedCallWords.MatchString(words):
		return StopMalformedCall
	case refusalWords.MatchString(words):
		return StopRefusal
	case contextFullWords.MatchString(words):
		return StopContextFull
	case !f.isTransient() && contextWords.MatchString(words) && excessWords.MatchString(words):
		return StopContextFull
	}
	return ""
}
