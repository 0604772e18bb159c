package command

import (
	"errors"
	"io"
	"iter"
	"strings"
)

// Source gives text in blocks of whole lines. Only the last block, or a piece of a very long line,
// may lack a newline. It ends with io.EOF.
type Source interface {
	Next() (Line, error)
	Close()
}

// TextSource gives text that is already in memory.
func TextSource(blocks ...Line) Source { return &textSource{blocks} }

type textSource struct{ blocks []Line }

func (s *textSource) Next() (Line, error) {
	if len(s.blocks) == 0 {
		return Line{}, io.EOF
	}
	block := s.blocks[0]
	s.blocks = s.blocks[1:]
	return block, nil
}

func (*textSource) Close() {}

// Reader splits a Source into lines, and counts the work.
type Reader struct {
	// Name is the operand as it was given, or "-" for standard input.
	Name string
	// File is nil unless it reads one.
	File File

	source Source
	meter  *Meter
	rest   Line
	ended  bool
	// earns is set for the first reading of a file.
	earns  bool
	failed func(error)
}

// NewReader reads standard input from a source.
func NewReader(source Source, meter *Meter) *Reader {
	return &Reader{Name: "-", source: source, meter: meter}
}

func (r *Reader) fill() bool {
	for r.rest.Text == "" && !r.ended {
		block, err := r.source.Next()
		if err != nil {
			r.Close()
			if !errors.Is(err, io.EOF) && r.failed != nil {
				r.failed(err)
			}
			return false
		}
		if r.earns {
			r.meter.earn(len(block.Text))
		}
		r.rest = block
	}
	return r.rest.Text != ""
}

// Close frees the source. A call closes what it opened when it ends.
func (r *Reader) Close() {
	if !r.ended {
		r.ended = true
		r.source.Close()
	}
}

// Block gives one or more whole lines, unmasked.
func (r *Reader) Block() (Line, bool) {
	if !r.fill() {
		return Line{}, false
	}
	block := r.rest
	r.rest = Line{}
	r.meter.Spend(LineCost + len(block.Text)/8)
	return block, true
}

// Raw gives the next line, unmasked. Only a program that passes lines on whole may use it.
func (r *Reader) Raw() (Line, bool) {
	if !r.fill() {
		return Line{}, false
	}
	line := r.rest
	if end := strings.IndexByte(line.Text, '\n'); end >= 0 {
		line.Text = line.Text[:end+1]
	}
	r.rest.Text = r.rest.Text[len(line.Text):]
	r.meter.Spend(LineCost + len(line.Text))
	return line, true
}

// Next gives the next line, masked.
func (r *Reader) Next() (Line, bool) {
	line, ok := r.Raw()
	return line.Masked(), ok
}

// Unread puts back the end of the line that was last read.
func (r *Reader) Unread(line Line) {
	if line.Text == "" {
		return
	}
	if r.rest.Text != "" {
		r.meter.Spend(len(line.Text) + len(r.rest.Text))
		line.Text += r.rest.Text
	}
	r.rest = line
}

// Lines ranges over Next.
func (r *Reader) Lines() iter.Seq[Line] { return all(r.Next) }

// RawLines ranges over Raw.
func (r *Reader) RawLines() iter.Seq[Line] { return all(r.Raw) }

// Blocks ranges over Block.
func (r *Reader) Blocks() iter.Seq[Line] { return all(r.Block) }

func all(next func() (Line, bool)) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for {
			line, ok := next()
			if !ok || !yield(line) {
				return
			}
		}
	}
}
