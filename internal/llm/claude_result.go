package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

// claudeResult is the last line that the claude program writes.
type claudeResult struct {
	Subtype string    `json:"subtype"`
	IsError bool      `json:"is_error"`
	Result  looseText `json:"result"`
	// Errors is a list of texts, or one text.
	Errors         json.RawMessage `json:"errors"`
	StopReason     looseText       `json:"stop_reason"`
	TerminalReason looseText       `json:"terminal_reason"`
	Usage          anthropicUsage  `json:"usage"`
}

// err is nil if the model finished its work.
func (r claudeResult) err() error {
	said := r.complaint()
	failed := r.IsError || r.Subtype != "success"
	stop, code := stopOf(r.StopReason, r.TerminalReason)
	if stop == "" && failed {
		stop = (&failure{message: said}).stop()
	}
	switch {
	case stop != "":
		return stop.err(claudesWords(cmp.Or(said, code)))
	case failed:
		return inClaudesWords("claude failed", cmp.Or(said, r.Subtype))
	case r.StopReason == "max_tokens":
		return ErrCutOff
	}
	return nil
}

func (r claudeResult) complaint() string {
	texts := []string{string(r.Result), decode[string](r.Errors)}
	for _, text := range decode[[]looseText](r.Errors) {
		texts = append(texts, string(text))
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(texts, isBlank)), "; ")
}

// A program in bare mode reads no login, and complains as it does when there is none.
const bareModeHint = "; if claude is logged in, it may be running in bare mode, which cannot use a subscription: use --auth api"

// inClaudesWords makes an error of text that the program wrote.
func inClaudesWords(what, text string) error {
	hint := ""
	if strings.Contains(strings.ToLower(text), "not logged in") {
		hint = bareModeHint
	}
	return fmt.Errorf("%s: %s%s", what, claudesWords(text), hint)
}

func claudesWords(text string) string {
	return oneLine(newMasker([]string{os.Getenv(tokenName)}, minSecretInErrors).Replace(text))
}
