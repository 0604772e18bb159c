package known

import (
	"fmt"
	"strconv"
)

// EncodeDismissals writes a known-good file that dismisses findings. Each entry's value is a fingerprint.
func EncodeDismissals(entries []Entry) []byte {
	text := []byte("format: " + Format + "\ndismissed:\n")
	for _, e := range entries {
		// For valid UTF-8, Go's escapes are among those of YAML's double quotes.
		text = fmt.Appendf(text, "  - fingerprint: %s\n    reason: %s\n", strconv.Quote(e.Value), strconv.Quote(e.Reason))
	}
	return text
}
