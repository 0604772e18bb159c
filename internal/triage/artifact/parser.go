package artifact

import (
	"context"
	"fmt"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// HeadSize is how much of a file a parser sees to recognise it.
const HeadSize = 16 << 10

// Parser reads one format.
type Parser struct {
	// Name is stable: it appears in timelines and findings.
	Name  string
	Topic Topic
	// TimeIs says what a record's time is, as in "Logged".
	TimeIs string
	// Provides is what a host's log of this format is relied on for: reading one counts as having looked,
	// and failing to read one leaves a gap. A format that holds such records only now and then has none.
	Provides Kinds
	// Except reports whether a name, as Named is given it, is that of a log kept for other things. It may be nil.
	Except func(name string) bool
	// Named reports whether a file's name is one that this format is known by. The name is in lower
	// case, without the suffixes of rotation and compression. It may be nil.
	Named func(name string) bool
	// Placed reports whether a path is where a collector saves this format, for one whose content cannot tell. It may be nil.
	Placed func(path string) bool
	// Matches reports whether the start of a file is in this format. Its last line may be cut.
	Matches func(head []byte) bool
	// Parse emits each record in the file's order, in memory that does not grow with the file. A bad
	// record is skipped. An error means that the rest could not be read.
	Parse func(in *Input) error
}

// Topic groups the formats that rules read together.
type Topic int

// The topics.
const (
	System Topic = iota
	Web
	Network
	Files
	// Live is how a running host stood at one moment.
	Live

	// Topics is how many there are.
	Topics
)

// Input is one file being parsed.
type Input struct {
	File  *evidence.File
	Clock Clock
	Outcome

	ctx    context.Context
	parser *Parser
	part   Part
	yield  func(*Record) bool
	err    error

	monitor monitor
}

// Outcome is what came of parsing a file.
type Outcome struct {
	Records, Skipped int
	// Events counts the records that have an Action, and Yielded is their kinds.
	Events  int
	Yielded Kinds
	// Bytes is how far into the file's Content the parser came.
	Bytes int64
	// Doubts and Zeros are the signs that the records are not the whole story.
	Doubts []Doubt
	Zeros  []Zeros
	// FirstSkip says where and why the first record was skipped.
	FirstSkip string
	// Assumption is a sentence on what had to be guessed, such as a year.
	Assumption string
	// ByLines is set if the file is text, of which RunPart can read a part.
	ByLines bool
	// Err is why the rest could not be read.
	Err error
}

type stopped struct{}

func (stopped) Error() string { return "stopped" }

// Run parses a file. The record is valid only until yield returns, and false stops the parse.
func (p *Parser) Run(ctx context.Context, file *evidence.File, clock Clock, yield func(*Record) bool) Outcome {
	return p.RunPart(ctx, file, Part{}, clock, yield)
}

// Part runs from the offset of one record up to that of another. The zero Part is the whole file.
type Part struct{ From, To int64 }

// RunPart parses part of a text file. The clock's Year is then that of the part's last line.
func (p *Parser) RunPart(ctx context.Context, file *evidence.File, part Part, clock Clock, yield func(*Record) bool) Outcome {
	in := &Input{File: file, Clock: clock, ctx: ctx, parser: p, part: part, yield: yield}
	in.Err = file.Set().Contain("reading "+file.Path, func() error { return p.Parse(in) })
	if in.err != nil {
		in.Err = in.err
	}
	in.Doubts = in.doubts()
	if in.Err == (stopped{}) { //nolint:errorlint // it is never wrapped
		in.Err = nil
	}
	return in.Outcome
}

// Emit hands over a record, which the parser may then reuse. False means that it should stop.
func (in *Input) Emit(r *Record) bool {
	if in.Stopped() {
		return false
	}
	r.File, r.Parser, r.Count = in.File, in.parser.Name, max(r.Count, 1)
	if r.TimeIs == "" {
		r.TimeIs = in.parser.TimeIs
	}
	in.Records++
	in.Bytes = max(in.Bytes, r.Offset+r.Length)
	in.monitorRecord(r)
	if !in.yield(r) {
		in.err = stopped{}
	}
	return in.err == nil
}

// Skip counts a record that could not be read.
func (in *Input) Skip(offset int64, why string) {
	in.monitorSkip(offset)
	if in.Skipped++; in.Skipped == 1 {
		in.FirstSkip = fmt.Sprintf("%s at byte %d", why, offset)
	}
}

// PassOver is for a line that a listing's parser has no use for. Like a skipped one, it is a doubt if it looks like an event.
func (in *Input) PassOver(line Line) bool {
	in.monitor.lookInUnread(line.Text, line.Offset)
	return true
}

// Stopped reports whether the parse was cancelled. A loop that may go long without emitting asks it.
func (in *Input) Stopped() bool {
	if in.err == nil {
		in.err = in.ctx.Err()
	}
	return in.err != nil
}

// Context is for the libraries and programs that a parser calls.
func (in *Input) Context() context.Context { return in.ctx }
