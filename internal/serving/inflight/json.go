package inflight

// EscapeBytes counts what escaping adds to a text in JSON.
func EscapeBytes(text string) (added int) {
	for i := range len(text) {
		switch char := text[i]; {
		case char == '"', char == '\\', char == '\n', char == '\t', char == '\r':
			added++
		case char < ' ':
			added += len(`\u0000`) - 1
		}
	}
	return added
}
