package llm

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// minWordsCompared keeps a chat template's own few tokens from deciding a comparison.
	minWordsCompared = 200
	// minContext is below any model's context. A smaller count of input tokens is a placeholder.
	minContext = 256
)

// wasTruncated reports whether a server counted too few input tokens to have read the whole
// conversation. A word takes at least one token, so the count must grow with the words that were
// added since an earlier request. Half a token per word leaves room for any tokenizer.
func (c *Conversation) wasTruncated(inputTokens int64) bool {
	if inputTokens < minContext {
		return false
	}
	var added int64
	firstComparable := c.firstComparableTurn()
	for number, turn := range slices.Backward(c.Turns) {
		added += countWords(turn.Answers...)
		before := turn.Reply.Usage.Input
		if added >= minWordsCompared && before > 0 && number >= firstComparable {
			return inputTokens-before < added/2
		}
	}
	return inputTokens < (added+countWords(c.System, c.Opening))/2
}

// firstComparableTurn gives the turn since which the input can only have grown. It shrinks when
// it is trimmed, and when a user's message follows tool calls, as many servers then drop their reasoning.
func (c *Conversation) firstComparableTurn() int {
	first := c.trimmedAt
	for number := 1; number < len(c.Turns); number++ {
		followsCalls := len(c.Turns[number-1].Reply.Calls) > 0
		if followsCalls && len(c.Turns[number].Reply.Calls) == 0 {
			first = max(first, number+1)
		}
	}
	return first
}

func countWords(texts ...string) (count int64) {
	for _, text := range texts {
		for range strings.FieldsSeq(text) {
			count++
		}
	}
	return count
}

func truncationWarning(inputTokens int64) string {
	return fmt.Sprintf("warning: the server counted only %d input tokens for a longer conversation, so it seems to cut what the model reads; "+
		"give the server a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)", inputTokens)
}
