package detect

import (
	"bytes"
	"io"
)

// lineCounter numbers the lines of a file that is read once, from its start. Only \n ends a line, as for grep -n.
type lineCounter struct {
	newlines int64
	// off is set for a binary file, and once a part of the file could not be read.
	off bool
}

// newLineCounter takes the start of a file. A binary one may be a whole memory image, which must not be read for this.
func newLineCounter(head []byte) *lineCounter { return &lineCounter{off: isBinary(head)} }

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 }

func (l *lineCounter) Write(data []byte) (int, error) {
	l.newlines += countNewlines(data)
	return len(data), nil
}

// pass counts a part of the file that its reader jumps over.
func (l *lineCounter) pass(part io.Reader) {
	if !l.off {
		_, err := io.Copy(l, part)
		l.off = err != nil
	}
}

// lineOf numbers the line of a quote, given the bytes between what was counted and it. It is 0 for none.
func (l *lineCounter) lineOf(lead, quote []byte) int64 {
	if l.off || isBinary(quote) {
		return 0
	}
	return 1 + l.newlines + countNewlines(lead)
}

func countNewlines(data []byte) int64 { return int64(bytes.Count(data, []byte{'\n'})) }
