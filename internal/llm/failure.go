package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const maxErrorChars = 400

// failure is a provider's answer that holds an error in place of a reply.
type failure struct {
	// status is 200 for an error that came as if it were a reply.
	status  int
	header  http.Header
	message string
	// codes are the error's names for itself, the most exact first.
	codes []looseText
	// generation is what the model wrote, if the provider gives it.
	generation string
}

func (f *failure) Error() string {
	if f.status == http.StatusOK {
		return "the provider's answer holds no message: " + f.message
	}
	return strings.TrimSuffix(fmt.Sprintf("the provider answered %d: %s", f.status, f.message), ": ")
}

// errorFields are those that servers put at the top of a body, under "error", or in both places.
type errorFields struct {
	Error            json.RawMessage `json:"error"`
	Message          looseText       `json:"message"`
	Detail           looseText       `json:"detail"`
	Code             looseText       `json:"code"`
	Type             looseText       `json:"type"`
	ErrorType        looseText       `json:"error_type"`
	FailedGeneration looseText       `json:"failed_generation"`
	// A router may pass on the error of the provider behind it.
	Metadata struct {
		Raw       looseText `json:"raw"`
		ErrorType looseText `json:"error_type"`
	} `json:"metadata"`
}

// maxErrorDepth is how many errors within errors are read.
const maxErrorDepth = 4

func newFailure(status int, header http.Header, body []byte) *failure {
	f := &failure{status: status, header: header}
	rest := body
	for range maxErrorDepth {
		if text := decode[string](rest); text != "" {
			f.message = text
			break
		}
		all := decode[oneOrMany[errorFields]](rest)
		if len(all) == 0 {
			f.message = strings.TrimSpace(f.message + " " + plainText(rest))
			break
		}
		fields := all[0]
		f.message = cmp.Or(string(fields.Message), string(fields.Detail), f.message)
		f.generation = cmp.Or(string(fields.FailedGeneration), f.generation)
		f.codes = append([]looseText{fields.Code, fields.Metadata.ErrorType, fields.ErrorType, fields.Type}, f.codes...)
		rest = []byte(cmp.Or(string(fields.Metadata.Raw), string(fields.Error)))
		if f.message != "" && decode[string](rest) != "" {
			break // beside a message, a bare "error" is only the name of the status
		}
	}
	f.message = cmp.Or(f.message, string(body))
	return f
}

// noMessage explains a 200 that is not a reply, in the provider's words if it has any.
func noMessage(body []byte) *failure { return newFailure(http.StatusOK, nil, body) }

// brokenReply is for a 200 whose status says that the provider gave up. It does not quote the
// body, since what a model wrote must not be taken for the wording of an error.
func brokenReply(status string) *failure {
	return &failure{status: http.StatusOK, message: fmt.Sprintf("its status is %.80q", status)}
}

func plainText(body []byte) string {
	if json.Valid(body) {
		return ""
	}
	return string(body)
}

// isTransient reports whether the same request may succeed later.
func (f *failure) isTransient() bool {
	again := []int{http.StatusOK, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	return f.status >= 500 || slices.Contains(again, f.status)
}

// These errors are about the account, though they often speak of tokens, context and limits.
var (
	accountStatuses = []int{http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusTooManyRequests}
	accountCode     = regexp.MustCompile(`(?i)rate_?limit|quota|billing|overloaded|authentication|api_key|permission`)
)

func (f *failure) isAboutAccount() bool {
	isAccountCode := func(code looseText) bool { return accountCode.MatchString(string(code)) }
	return slices.Contains(accountStatuses, f.status) || slices.ContainsFunc(f.codes, isAccountCode)
}

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}

// The wording of servers that have no code for these.
var (
	malformedCallWords = anyOf(
		`(error parsing|(failed|unable) to (parse|generate)|could not parse) (the |a )?(model's )?(tool|function)[ _]?call`, // Ollama, llama.cpp, Cerebras
		`failed to parse input at pos|model produced output that does not match`,                                            // llama.cpp
		`failed to call a function|tool call validation failed`,                                                             // Groq
		`(malformed|invalid) (tool|function)[ _]call (generated|from the model)|model (produced|generated) (an )?invalid`,   // Bedrock
		`unexpected tokens remaining in message header`,                                                                     // vLLM
	)
	refusalWords = anyOf(
		`content (filtering|management) policy`,                         // Anthropic, Azure
		`(prompt|input|content|request|message) (was|has been) flagged`, // OpenAI, OpenRouter
		`content exists risk`,                                           // DeepSeek
	)
	contextFullWords = anyOf(
		`(exceed\w*|longer than|larger than|greater than) .{0,60}(context[ _](length|window|size|limit)|max(imum)?[ _]model[ _]len)`,
		`context[ _](length|window|size|limit) .{0,20}(exceeded|full)|maximum (context|prompt) length`,
		`(prompt|input) is too long|reduce the length of the messages|too many input tokens`,
		`input tokens? .{0,30}exceeds?|range of input length`,  // Gemini, Alibaba
		"`inputs` (tokens .{0,30}must be|must have less than)", // Text Generation Inference
	)
	// contextWords are enough only in an error that would never go away by itself.
	contextWords = anyOf(`context[ _](length|window|size|limit)|maximum model length`)
)

// stop tells whether the failure is the conversation's doing: by its codes first, and by its wording second.
func (f *failure) stop() Stop {
	if stop, _ := stopOf(f.codes...); stop != "" {
		return stop
	}
	// Further on, a message may quote the request, which holds evidence.
	start := fmt.Sprintf("%.*s", maxErrorChars, f.message)
	switch {
	case f.isAboutAccount():
		return ""
	case f.generation != "" || malformedCallWords.MatchString(start):
		return StopMalformedCall
	case refusalWords.MatchString(start):
		return StopRefusal
	case contextFullWords.MatchString(start):
		return StopContextFull
	case !f.isTransient() && contextWords.MatchString(start):
		return StopContextFull
	}
	return ""
}

// oneLine makes a provider's text fit for a terminal or a log.
func oneLine(text string) string {
	isGap := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	// Only the start is kept, so the rest is not worth splitting into words.
	start := strings.ToValidUTF8(fmt.Sprintf("%.*s", 16*maxErrorChars, text), " ")
	return fmt.Sprintf("%.*s", maxErrorChars, strings.Join(strings.FieldsFunc(start, isGap), " "))
}
