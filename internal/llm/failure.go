package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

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
