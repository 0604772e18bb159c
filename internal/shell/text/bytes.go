package text

import (
	"io"
	"iter"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// byteReader reads masked lines as plain bytes.
type byteReader struct {
	call  *command.Call
	lines *command.Reader
	// cost is the work that the caller does for each byte.
	cost int
	// rest is what is left of the last line, and has its origin.
	rest command.Line
}

// fill reports whether any bytes are left.
func (r *byteReader) fill() bool {
	for r.rest.Text == "" {
		line, found := r.lines.Next()
		if !found {
			return false
		}
		r.call.Spend(r.cost * len(line.Text))
		r.rest = line
	}
	return true
}

// take gives up to so many bytes, all from one line. It gives none only at the end.
func (r *byteReader) take(most int) (text string) {
	if r.fill() {
		length := min(most, len(r.rest.Text))
		text, r.rest.Text = r.rest.Text[:length], r.rest.Text[length:]
	}
	return text
}

func (r *byteReader) Read(buffer []byte) (int, error) {
	if !r.fill() {
		return 0, io.EOF
	}
	return copy(buffer, r.take(len(buffer))), nil
}

func (r *byteReader) ReadByte() (byte, error) {
	if !r.fill() {
		return 0, io.EOF
	}
	return r.take(1)[0], nil
}

// skip passes over bytes, and says how many there were.
func (r *byteReader) skip(count int) (skipped int) {
	for skipped < count && r.fill() {
		skipped += len(r.take(count - skipped))
	}
	return skipped
}

// rows cuts up to limit bytes into rows of a width. Each has the origin of its first byte.
func (r *byteReader) rows(width, limit int) iter.Seq[command.Line] {
	return func(yield func(command.Line) bool) {
		var row []byte
		for limit > 0 && r.fill() {
			origin := r.rest.Origin
			row = row[:0]
			for len(row) < min(width, limit) && r.fill() {
				row = append(row, r.take(min(width, limit)-len(row))...)
			}
			limit -= len(row)
			if !yield(command.Line{Text: string(row), Origin: origin}) {
				return
			}
		}
	}
}
