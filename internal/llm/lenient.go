package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

// decode reads what it can: a field of an unexpected type is left empty, and the others are still read.
func decode[T any](text []byte) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}

func isObject(text []byte) bool { return bytes.HasPrefix(text, []byte("{")) }

// looseText is a string or, where a server sends another kind of value in its place, that value's JSON.
type looseText string

func (t *looseText) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, (*string)(t)) != nil {
		*t = looseText(text)
	}
	return nil
}

// tokenCount also reads 12.0 and "12". A count that cannot be true is 0.
type tokenCount int64

const maxTokenCount = 1e12

func (c *tokenCount) UnmarshalJSON(text []byte) error {
	count, _ := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	if count > 0 && count < maxTokenCount {
		*c = tokenCount(count)
	}
	return nil
}

// oneOrMany is a list that a server may send as its one object.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(text []byte) error {
	if isObject(text) {
		*l = []T{decode[T](text)}
	} else {
		*l = decode[[]T](text)
	}
	return nil
}

// content is the body of a message, which comes as a string or as a list of typed parts.
type content struct{ text, reasoning, refusal string }

type contentPart struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
	// Thinking is a string or, from Mistral, a list of text parts.
	Thinking json.RawMessage `json:"thinking"`
}

func partsOf(text []byte) []contentPart {
	if whole := decode[string](text); whole != "" {
		return []contentPart{{Text: whole}}
	}
	var parts []contentPart
	for _, item := range decode[oneOrMany[json.RawMessage]](text) {
		part := decode[contentPart](item)
		part.Text = cmp.Or(part.Text, decode[string](item))
		parts = append(parts, part)
	}
	return parts
}

func (c *content) UnmarshalJSON(text []byte) error {
	var said, refusal strings.Builder
	var thoughts []string
	for _, part := range partsOf(text) {
		switch part.Type {
		case "", "text", "output_text":
			said.WriteString(part.Text)
		case "refusal":
			refusal.WriteString(cmp.Or(part.Refusal, part.Text))
		case "thinking", "reasoning", "reasoning_text", "summary_text":
			thoughts = append(thoughts, part.Text)
			for _, inner := range partsOf(part.Thinking) {
				thoughts = append(thoughts, inner.Text)
			}
		}
	}
	*c = content{text: said.String(), reasoning: paragraphs(thoughts...), refusal: refusal.String()}
	return nil
}

// whole is for a field that can hold only one kind of text, whatever its parts call themselves.
func (c content) whole() string { return paragraphs(c.reasoning, c.text) }

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}
