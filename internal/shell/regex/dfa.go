package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	// maxEntries holds the table to 256 KiB.
	maxEntries = 64 << 10
	// maxWaiting bounds the instructions that all states list.
	maxWaiting = 1 << 20
	// Two entries of a row are not states.
	unbuilt, accepted = 0, -1
	// endOfText is the first column of a row. Each other stands for characters that the program treats alike.
	endOfText = 0
)

// dfa says whether text holds a match, with one look-up for each character. Package regexp takes
// over ten times as long. States are built when they are first reached.
type dfa struct {
	meter   *command.Meter
	program *syntax.Prog
	// columns gives each character's column, and examples one character of each column.
	columns  [utf8.RuneSelf]uint8
	examples []rune
	// rows holds where each state's row starts, for the state that each column leads to. The first row is unused.
	rows    []int32
	states  []state
	known   map[string]int32
	waiting int
	// wide holds the entries for characters beyond ASCII, by row and character.
	wide map[[2]int32]int32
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
	d := &dfa{meter: meter, program: program, states: []state{{}}, known: map[string]int32{}, wide: map[[2]int32]int32{}}
	d.assignColumns()
	d.rows = make([]int32, d.rowSize())
	d.rowOf(state{previous: -1})
	return d
}

func (d *dfa) rowSize() int32 { return int32(len(d.examples)) }

// assignColumns starts a new column wherever the program can tell a character from the one before.
func (d *dfa) assignColumns() {
	d.meter.Spend(8 * utf8.RuneSelf * len(d.program.Inst))
	d.examples = []rune{endOfText: -1}
	for char := range rune(utf8.RuneSelf) {
		tellsApart := func(instruction syntax.Inst) bool {
			return len(instruction.Rune) > 0 && instruction.MatchRune(char) != instruction.MatchRune(char-1)
		}
		if char == 0 || kindOf(char) != kindOf(char-1) || slices.ContainsFunc(d.program.Inst, tellsApart) {
			d.examples = append(d.examples, char)
		}
		d.columns[char] = uint8(len(d.examples) - 1)
	}
}

// match gives up when there would be too many states.
func (d *dfa) match(text string) (matches, decided bool) {
	d.meter.Spend(command.LineCost + 2*len(text))
	row := d.rowSize()
	for _, char := range text {
		var next int32
		if char >= utf8.RuneSelf {
			next = d.followWide(row, char)
		} else {
			column := int32(d.columns[char])
			// This saves a call of follow for nearly every character.
			next = d.rows[row+column]
			if next == unbuilt {
				next = d.follow(row, column)
			}
		}
		if next <= unbuilt {
			return next == accepted, next == accepted
		}
		row = next
	}
	return d.follow(row, endOfText) == accepted, true
}

func (d *dfa) followWide(row int32, char rune) int32 {
	const lookUpCost, mostEntries = 30, 8 << 10
	d.meter.Spend(lookUpCost)
	next, known := d.wide[[2]int32{row, char}]
	if !known && len(d.wide) < mostEntries {
		next = d.build(d.states[row/d.rowSize()], char)
		d.wide[[2]int32{row, char}] = next
	}
	return next
}

func (d *dfa) follow(row, column int32) int32 {
	if d.rows[row+column] == unbuilt {
		next := d.build(d.states[row/d.rowSize()], d.examples[column])
		d.rows[row+column] = next
	}
	return d.rows[row+column]
}

func (d *dfa) build(from state, char rune) int32 {
	const instructionCost = 20
	d.meter.Spend(command.StepCost + len(d.program.Inst)/4)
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
		d.meter.Spend(instructionCost)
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
		return d.rowSize()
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
	if !known && len(d.rows) < maxEntries && d.waiting < maxWaiting {
		d.meter.Spend(4 * command.StepCost)
		d.waiting += len(s.waiting)
		row = int32(len(d.rows))
		d.known[string(key)] = row
		d.states = append(d.states, s)
		d.rows = append(d.rows, make([]int32, d.rowSize())...)
	}
	return row
}
