package sim

import (
	"cmp"
	"slices"
)

func compareLines(a, b logLine) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return a.number - b.number
}

// sortLines puts a log in time order. Its lines are spread over the whole span, so it first deals
// them into as many equal periods as there are lines, which leaves little to compare.
func (l *Log) sortLines() {
	start, end, count := l.machine.Start, l.machine.End, len(l.lines)
	if count == 0 {
		return
	}
	period := (end-start)/Time(count) + 1
	periodOf := func(line logLine) int { return int((min(max(line.at, start), end) - start) / period) }

	// next gives the place of each period's next line.
	next := make([]int32, count+1)
	for _, line := range l.lines {
		next[periodOf(line)+1]++
	}
	for i := range count {
		next[i+1] += next[i]
	}
	l.unsorted = append(l.unsorted[:0], l.lines...)
	for _, line := range l.unsorted {
		place := &next[periodOf(line)]
		l.lines[*place] = line
		*place++
	}
	var first int32
	for _, last := range next[:count] {
		if last-first > 1 {
			slices.SortFunc(l.lines[first:last], compareLines)
		}
		first = last
	}
}
