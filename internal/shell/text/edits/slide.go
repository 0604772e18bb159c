package edits

import "github.com/postmortem/postmortem/internal/shell/command"

// runEnd gives the first unchanged place at or after start.
func (s *side) runEnd(start int) int {
	for start < len(s.changed) && s.changed[start] {
		start++
	}
	return start
}

// run is neighbouring changed lines. Its gap is the number of unchanged lines before it.
type run struct {
	*side
	start, end, gap int
}

// up moves the run one line, if that leaves the same text, and takes in a run that it then touches.
func (r *run) up() bool {
	if r.start == 0 || r.lines[r.start-1] != r.lines[r.end-1] {
		return false
	}
	r.changed[r.start-1], r.changed[r.end-1] = true, false
	r.end--
	r.gap--
	for r.start > 0 && r.changed[r.start-1] {
		r.start--
	}
	return true
}

// down is up in the other direction.
func (r *run) down() bool {
	if r.end == len(r.lines) || r.lines[r.start] != r.lines[r.end] {
		return false
	}
	r.changed[r.start], r.changed[r.end] = false, true
	r.start++
	r.gap++
	r.end = r.runEnd(r.end)
	return true
}

// changedGaps says, for each number of unchanged lines, whether changed ones follow that many.
func (s *side) changedGaps() (gaps []bool) {
	for at := 0; at <= len(s.lines); at = s.runEnd(at) + 1 {
		gaps = append(gaps, s.runEnd(at) > at)
	}
	return gaps
}

// slide chooses among equally short answers as diff does. Among repeated lines a run joins its
// neighbours if it can, and then stands opposite a change of the other side, or else as late as it can.
func (s *side) slide(meter *command.Meter, other *side) {
	const stepCost = 10
	opposite := other.changedGaps()
	for r := (run{side: s}); r.start < len(s.lines); r.start, r.gap = r.end+1, r.gap+1 {
		r.end = s.runEnd(r.start)
		facing := -1
		for length := 0; length != r.end-r.start; {
			length, facing = r.end-r.start, -1
			for r.up() {
				meter.Spend(stepCost)
			}
			for moved := true; moved; moved = r.down() {
				meter.Spend(stepCost)
				if opposite[r.gap] {
					facing = r.gap
				}
			}
		}
		for facing >= 0 && r.gap > facing {
			r.up()
		}
	}
}
