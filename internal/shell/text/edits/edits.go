// Package edits finds the fewest lines to delete and insert that turn one text into another, by the
// method of Myers, "An O(ND) Difference Algorithm and Its Variations", in linear space.
package edits

import (
	"math"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Change replaces the old lines from OldStart up to OldEnd with the new ones, counted from 0.
type Change struct{ OldStart, OldEnd, NewStart, NewEnd int }

// side is one of the two texts, with a number for each distinct line.
type side struct {
	lines   []int
	changed []bool
	// shared is the lines that the other text has too, and places says where each stands in lines.
	shared, places []int
}

// Between gives the changes in order. A change may be moved up to margin lines into the start and
// the end that the texts have in common.
func Between(meter *command.Meter, before, after []string, margin int) []Change {
	const bytesPerLine = 100
	start, end := commonEnds(before, after)
	start, end = max(0, start-margin), max(0, end-margin)
	before, after = before[start:len(before)-end], after[start:len(after)-end]
	meter.Fit(bytesPerLine * (len(before) + len(after)))

	numbers := map[string]int{}
	a, b := newSide(before, numbers), newSide(after, numbers)
	a.findShared(b, len(numbers))
	b.findShared(a, len(numbers))
	diagonals := len(a.shared) + len(b.shared) + 3
	s := search{meter: meter, a: a, b: b, forward: make([]int, diagonals), backward: make([]int, diagonals)}
	s.compare(box{0, len(a.shared), 0, len(b.shared)})
	a.slide(meter, b)
	b.slide(meter, a)

	var changes []Change
	for x, y := 0, 0; x < len(before) || y < len(after); {
		oldEnd, newEnd := a.runEnd(x), b.runEnd(y)
		if oldEnd > x || newEnd > y {
			changes = append(changes, Change{start + x, start + oldEnd, start + y, start + newEnd})
		}
		x, y = oldEnd+1, newEnd+1
	}
	return changes
}

func commonEnds(a, b []string) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

func newSide(lines []string, numbers map[string]int) *side {
	s := &side{lines: make([]int, len(lines)), changed: make([]bool, len(lines))}
	for i, line := range lines {
		number, known := numbers[line]
		if !known {
			number = len(numbers)
			numbers[line] = number
		}
		s.lines[i] = number
	}
	return s
}

// findShared marks the lines that the other side lacks, so that the search need not look at them.
func (s *side) findShared(other *side, distinct int) {
	inOther := make([]bool, distinct)
	for _, line := range other.lines {
		inOther[line] = true
	}
	for place, line := range s.lines {
		s.changed[place] = !inOther[line]
		if inOther[line] {
			s.shared, s.places = append(s.shared, line), append(s.places, place)
		}
	}
}

// box is a part of the edit graph: a's shared lines from left to right, and b's from top to bottom.
type box struct{ left, right, top, bottom int }

type search struct {
	meter *command.Meter
	a, b  *side
	// forward and backward hold the furthest x that has been reached on each diagonal x-y.
	forward, backward []int
}

func (s *search) compare(area box) {
	a, b := s.a.shared, s.b.shared
	for area.left < area.right && area.top < area.bottom && a[area.left] == b[area.top] {
		area.left++
		area.top++
	}
	for area.left < area.right && area.top < area.bottom && a[area.right-1] == b[area.bottom-1] {
		area.right--
		area.bottom--
	}
	if area.left < area.right && area.top < area.bottom {
		x, y := s.middle(area)
		s.compare(box{area.left, x, area.top, y})
		s.compare(box{x, area.right, y, area.bottom})
		return
	}
	for _, place := range s.a.places[area.left:area.right] {
		s.a.changed[place] = true
	}
	for _, place := range s.b.places[area.top:area.bottom] {
		s.b.changed[place] = true
	}
}

// front is the diagonals that a search from one corner has reached.
type front struct {
	furthest  []int
	low, high int
	// unreached is a value that loses against every real one.
	unreached int
}

// widen moves to the diagonals that one more edit reaches, between lowest and highest.
func (f *front) widen(lowest, highest int) {
	if f.low > lowest {
		f.low--
		f.furthest[f.low-1] = f.unreached
	} else {
		f.low++
	}
	if f.high < highest {
		f.high++
		f.furthest[f.high+1] = f.unreached
	} else {
		f.high--
	}
}

func (f *front) has(diagonal int) bool { return f.low <= diagonal && diagonal <= f.high }

// middle searches from both corners, and gives the point at which the searches meet.
func (s *search) middle(area box) (x, y int) {
	const diagonalCost = 6
	a, b := s.a.shared, s.b.shared
	shift := len(b) + 1
	first, last := area.left-area.top+shift, area.right-area.bottom+shift
	lowest, highest := area.left-area.bottom+shift, area.right-area.top+shift
	down, up := front{s.forward, first, first, -1}, front{s.backward, last, last, math.MaxInt}
	down.furthest[first], up.furthest[last] = area.left, area.right
	meetsGoingDown := (first-last)%2 != 0
	for {
		down.widen(lowest, highest)
		for k := down.high; k >= down.low; k -= 2 {
			from := max(down.furthest[k-1]+1, down.furthest[k+1])
			for x, y = from, from-k+shift; x < area.right && y < area.bottom && a[x] == b[y]; {
				x, y = x+1, y+1
			}
			s.meter.Spend(diagonalCost + x - from)
			down.furthest[k] = x
			if meetsGoingDown && up.has(k) && up.furthest[k] <= x {
				return x, y
			}
		}
		up.widen(lowest, highest)
		for k := up.high; k >= up.low; k -= 2 {
			from := min(up.furthest[k-1], up.furthest[k+1]-1)
			for x, y = from, from-k+shift; x > area.left && y > area.top && a[x-1] == b[y-1]; {
				x, y = x-1, y-1
			}
			s.meter.Spend(diagonalCost + from - x)
			up.furthest[k] = x
			if !meetsGoingDown && down.has(k) && x <= down.furthest[k] {
				return x, y
			}
		}
	}
}
