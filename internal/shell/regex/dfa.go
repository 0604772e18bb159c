package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	maxStates = 256
	// Two entries of a row are not states.
	unbuilt, accepted = 0, -1
	// A row has an entry for each ASCII character, and one for the end of the text.
	endOfText = utf8.RuneSelf
	rowSize   = endOfText + 1
)

// dfa says whether ASCII text holds a match, with one look-up for each byte. Package regexp takes
// over ten times as long. States are built when they are first reached.
type dfa struct {
	meter   *command.Meter
	program *syntax.Prog
	// rows holds where each state's row starts, for the state that each character leads to. The first row is unused.
	rows   []int32
	states []state
	known  map[string]int32
}

// state is the instructions that wait for the next character, and one of the last character's kind.
type state struct {
	waiting  []uint32
	previous rune
}

func newDFA(meter *command.Meter, expression *syntax.Regexp) *dfa {
	program, err := syntax.Compile(expression.Simplify())
	if err != nil {
		return nil
	}
	d := &dfa{meter: meter, program: program, rows: make([]int32, rowSize), states: []state{{}}, known: map[string]int32{}}
	d.rowOf(state{previous: -1})
	return d
}

// match gives up on other text, and when there would be too many states.
func (d *dfa) match(text string) (matches, decided bool) {
	d.meter.Spend(command.LineCost + 2*len(text))
	row := int32(rowSize)
	for i := range len(text) {
		char := int32(text[i])
		if char >= utf8.RuneSelf {
			return false, false
		}
		next := d.rows[row+char]
		if next <= unbuilt {
			if next = d.follow(row, char); next <= unbuilt {
				return next == accepted, next == accepted
			}
		}
		row = next
	}
	return d.follow(row, endOfText) == accepted, true
}

func (d *dfa) follow(row, char int32) int32 {
	if d.rows[row+char] == unbuilt {
		next := d.build(d.states[row/rowSize], char)
		d.rows[row+char] = next
	}
	return d.rows[row+char]
}

func (d *dfa) build(from state, char rune) int32 {
	const instructionCost = 30
	d.meter.Spend(command.StepCost + instructionCost*len(d.program.Inst))
	if char == endOfText {
		char = -1
	}
	context := syntax.EmptyOpContext(from.previous, char)
	next := state{previous: kindOf(char)}
	seen := make([]bool, len(d.program.Inst))
	// A match may start anywhere.
	pending := append([]uint32{uint32(d.program.Start)}, from.waiting...)
	for len(pending) > 0 {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[at] {
			continue
		}
		seen[at] = true
		switch instruction := &d.program.Inst[at]; instruction.Op {
		case syntax.InstMatch:
			return accepted
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, instruction.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(instruction.Arg)&^context == 0 {
				pending = append(pending, instruction.Out)
			}
		default:
			if instruction.MatchRune(char) {
				next.waiting = append(next.waiting, instruction.Out)
			}
		}
	}
	if char < 0 {
		return rowSize
	}
	return d.rowOf(next)
}

// kindOf gives one character for all those that anchors and boundaries treat alike.
func kindOf(char rune) rune {
	switch {
	case syntax.IsWordChar(char):
		return 'a'
	case char == '\n':
		return char
	}
	return ' '
}

func (d *dfa) rowOf(s state) int32 {
	slices.Sort(s.waiting)
	s.waiting = slices.Compact(s.waiting)
	key := []byte{byte(s.previous)}
	for _, at := range s.waiting {
		key = binary.AppendUvarint(key, uint64(at))
	}
	row, known := d.known[string(key)]
	if !known && len(d.states) < maxStates {
		d.meter.Spend(4 * command.StepCost)
		row = int32(len(d.rows))
		d.known[string(key)] = row
		d.states = append(d.states, s)
		d.rows = append(d.rows, make([]int32, rowSize)...)
	}
	return row
}
