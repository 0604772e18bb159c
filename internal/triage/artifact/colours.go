package artifact

import "strings"

const escape = 0x1b

// WithoutColours drops the sequences with which grep and journalctl colour text and erase the rest of a line.
func WithoutColours(text string) string {
	at := strings.IndexByte(text, escape)
	if at < 0 {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	for ; at >= 0; at = strings.IndexByte(text, escape) {
		plain.WriteString(text[:at])
		length := colourLength(text[at:])
		if length == 0 {
			plain.WriteByte(escape)
			length = 1
		}
		text = text[at+length:]
	}
	plain.WriteString(text)
	return plain.String()
}

// colourLength is 0 if the text starts with another kind of sequence.
func colourLength(text string) int {
	parameters, ok := strings.CutPrefix(text, "\x1b[")
	rest := strings.TrimLeft(parameters, "0123456789;:")
	if !ok || rest == "" || rest[0] != 'm' && rest[0] != 'K' {
		return 0
	}
	return len(text) - len(rest) + 1
}

func (l Line) withoutColours() Line {
	plain := WithoutColours(l.Text)
	l.Dropped = len(l.Text) - len(plain)
	l.Text = plain
	if strings.TrimSpace(plain) == "" {
		l.Text = ""
	}
	return l
}
