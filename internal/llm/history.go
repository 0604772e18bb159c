package llm

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// sentTurn is a turn in a form that strict servers accept, even if their own reply was not.
type sentTurn struct {
	// text is empty only if there are calls.
	text    string
	calls   []ToolCall
	answers []string
	private jsontext.Value
	// beforeTrim means that what came before the reply may have been changed since it was made.
	beforeTrim bool
}

// history gives the same form of a turn in each request, which prompt caches and signed thinking need.
func (c *Conversation) history() []sentTurn {
	callIDs := idSet{}
	turns := make([]sentTurn, len(c.Turns))
	for number, turn := range c.Turns {
		sent := sentTurn{answers: turn.Answers, private: turn.Reply.Private, beforeTrim: number < c.trimmedAt}
		if !isBlank(turn.Reply.Text) {
			sent.text = turn.Reply.Text
		} else if len(turn.Reply.Calls) == 0 {
			sent.text = "(no reply)" // providers refuse an empty message
		}
		for _, call := range turn.Reply.Calls {
			// Five digits after "call" make the nine letters and digits that Mistral demands.
			id := callIDs.distinct(call.ID, "call")
			sent.calls = append(sent.calls, ToolCall{id, validName(call.Name), validArguments(call.Arguments)})
		}
		turns[number] = sent
	}
	return turns
}

// typedText is a piece of text in a request, in any of the APIs.
type typedText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// idSet holds the ids of one request.
type idSet map[string]bool

// distinct keeps an id if it can, since some models read meaning into their own.
func (used idSet) distinct(id, prefix string) string {
	for number := len(used); id == "" || used[id]; number++ {
		id = fmt.Sprintf("%s%05d", prefix, number)
	}
	used[id] = true
	return id
}

var notInAName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

func validName(name string) string {
	return cmp.Or(notInAName.ReplaceAllString(fmt.Sprintf("%.64s", name), "_"), "unnamed")
}

// OpenAI lets a model write longer arguments than it takes back, and JSON readers limit nesting.
const (
	maxSentArgumentBytes = 512 << 10
	maxSentArgumentDepth = 32
)

// validArguments hides those for which a server would refuse the whole request.
func validArguments(arguments string) string {
	value := jsontext.Value(arguments)
	isValidObject := value.Kind() == '{' && value.IsValid()
	if !isValidObject || len(arguments) > maxSentArgumentBytes || isTooDeep(arguments) {
		return "{}"
	}
	return arguments
}

func isTooDeep(arguments string) bool {
	decoder := jsontext.NewDecoder(strings.NewReader(arguments))
	for decoder.StackDepth() <= maxSentArgumentDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

const (
	keptOfAnswer = 600
	trimNotice   = "\n[The rest was removed to make room. Ask again, more narrowly, if you need it.]"
)

// trim shortens the long answers of earlier turns or, failing that, of the last one. It reports whether there were any.
func (c *Conversation) trim() (changed bool) {
	for number, turn := range c.Turns {
		if changed && number == len(c.Turns)-1 {
			break
		}
		for i, answer := range turn.Answers {
			if runes := []rune(answer); len(runes) > keptOfAnswer+len(trimNotice) {
				turn.Answers[i] = string(runes[:keptOfAnswer]) + trimNotice
				changed = true
			}
		}
	}
	if changed {
		c.trimmedAt = len(c.Turns)
	}
	return changed
}
