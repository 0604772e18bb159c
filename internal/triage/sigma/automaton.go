package sigma

import "strings"

// automaton finds many ASCII literals in one pass, in any letter case, by the method of Aho and Corasick.
// The libraries for this want a lower-case copy of each text, and allocate for each hit.
type automaton struct {
	// class numbers the bytes that occur in a literal. The rest are 0.
	class [256]uint8
	width uint32
	// next has a row for each state. An entry is the start of the next row, with hitBit if a literal ends there.
	next []uint32
	// hits are, by state, the marks of the literals that end there; shorter is the next state that has some.
	hits    [][]mark
	shorter []uint32
}

const hitBit = 1 << 31

// mark stands for one clause of one rule.
type mark struct {
	rule   int32
	clause uint8
}

type markedText struct {
	text string
	mark mark
}

// The start of a literal tells nearly as much as all of it, and keeps the table small.
const longestLiteral, maxStates = 24, 1 << 18

func newAutomaton(literals []markedText) *automaton {
	a := &automaton{width: 1}
	length := max(2, min(longestLiteral, maxStates/len(literals)))
	for i := range literals {
		text := strings.ToLower(literals[i].text)
		literals[i].text = text[:min(len(text), length)]
		a.addClasses(literals[i].text)
	}
	a.addState()
	for _, l := range literals {
		a.insert(l)
	}
	a.link()
	return a
}

func (a *automaton) addClasses(text string) {
	for _, c := range []byte(text) {
		if a.class[c] != 0 {
			continue
		}
		a.class[c] = uint8(a.width)
		if 'a' <= c && c <= 'z' {
			a.class[c-'a'+'A'] = uint8(a.width)
		}
		a.width++
	}
}

func (a *automaton) addState() uint32 {
	a.next = append(a.next, make([]uint32, a.width)...)
	a.hits = append(a.hits, nil)
	return uint32(len(a.hits) - 1)
}

func (a *automaton) insert(l markedText) {
	state := uint32(0)
	for _, c := range []byte(l.text) {
		edge := state*a.width + uint32(a.class[c])
		if a.next[edge] == 0 {
			added := a.addState()
			a.next[edge] = added
		}
		state = a.next[edge]
	}
	if marks := a.hits[state]; len(marks) == 0 || marks[len(marks)-1] != l.mark {
		a.hits[state] = append(marks, l.mark)
	}
}

// link fills in each missing edge with that of the state's longest proper suffix, shallow states first.
func (a *automaton) link() {
	suffix := make([]uint32, len(a.hits))
	a.shorter = make([]uint32, len(a.hits))
	for queue := []uint32{0}; len(queue) > 0; queue = queue[1:] {
		state := queue[0]
		for class := range a.width {
			edge, fallback := &a.next[state*a.width+class], uint32(0)
			if state != 0 {
				fallback = a.next[suffix[state]*a.width+class]
			}
			if *edge == 0 {
				*edge = fallback
				continue
			}
			suffix[*edge], a.shorter[*edge] = fallback, a.shorter[fallback]
			if len(a.hits[fallback]) > 0 {
				a.shorter[*edge] = fallback
			}
			queue = append(queue, *edge)
		}
	}
	for i, state := range a.next {
		a.next[i] = state * a.width
		if len(a.hits[state]) > 0 || a.shorter[state] != 0 {
			a.next[i] |= hitBit
		}
	}
}

// scan tells the event of every literal in a text.
func (a *automaton) scan(text string, e *event) {
	next, row := a.next, uint32(0)
	for i := range len(text) {
		if row = next[row+uint32(a.class[text[i]])]; row >= hitBit {
			row -= hitBit
			for state := row / a.width; state != 0; state = a.shorter[state] {
				e.meet(a.hits[state])
			}
		}
	}
}
