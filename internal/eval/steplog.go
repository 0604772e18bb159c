package eval

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// StepLog gives an episode's block of the [START], [STEP] and [END] log.
func (e *Episode) StepLog(player string) string {
	var block strings.Builder
	fmt.Fprintf(&block, "[START] task=%s env=shadow_register model=%s\n", taskName(e.Task), word(player))
	rewards := make([]string, len(e.Steps))
	faults := e.faults()
	for i, step := range e.Steps {
		name, text := e.spell(step.Action)
		if text == nil {
			text, _ = dialect.Marshal(map[string]string{"raw_json": step.Action.GetRawJson()}) // text always encodes
		}
		rewards[i] = fmt.Sprintf("%.2f", step.Result.GetReward())
		fmt.Fprintf(&block, "[STEP] step=%d action=%s reward=%s done=%t error=%s\n[DEBUG] %s\n",
			i+1, name, rewards[i], step.Result.GetDone(), word(faults[i]), lineSeparators.Replace(string(text)))
	}

	score, failure := fmt.Sprintf("%.2f", e.Report().GetScore()), ""
	if e.Err != nil {
		score, failure = "null", " error="+word(Explain(e.Err))
	}
	fmt.Fprintf(&block, "[END] success=%t steps=%d score=%s rewards=%s%s\n",
		e.Report().GetScore() >= successScore, len(e.Steps), score, strings.Join(rewards, ","), failure)
	return block.String()
}

// faults gives each step's error. The server can only call prose invalid JSON, which misleads where tools were offered.
func (e *Episode) faults() []string {
	faults := make([]string, len(e.Steps))
	for i, step := range e.Steps {
		faults[i] = step.Result.GetError()
	}
	if e.Conversation == nil || len(e.Conversation.Tools) == 0 {
		return faults
	}
	at := 0
	for _, reply := range e.Replies {
		isProse := len(reply.Calls) == 0 && reply.Stop != llm.StopMalformedCall
		if isProse && at < len(faults) && isMalformed(faults[at]) {
			faults[at] = malformedPrefix + "the reply called no tool"
		}
		at += policy.CountActions(reply)
	}
	return faults
}

// JSON leaves these unescaped, and Python's splitlines breaks at them.
var lineSeparators = strings.NewReplacer("\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`)

// word makes text into one value of the log.
func word(text string) string { return cmp.Or(strings.Join(strings.Fields(text), "_"), "null") }
