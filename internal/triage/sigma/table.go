package sigma

import "slices"

// wholeText is the slot that keywords are looked for in.
const wholeText = 0

// table is the rules for one kind of event, and the fields that they read, each in a numbered slot.
type table struct {
	kind  *kind
	names []string
	slots map[string]int
	rules []*Rule

	// A rule is tried only on an event that meets all its clauses, or always if it has none.
	automata []*automaton
	needed   []uint8
	always   []int32
	// readers are by slot, for a kind whose fields are fixed.
	readers  []reader
	keywords bool
}

func (s *Set) tableOf(k *kind) *table {
	if s.tables[k.name] == nil {
		s.tables[k.name] = &table{kind: k, names: []string{""}, slots: map[string]int{"": wholeText}}
	}
	return s.tables[k.name]
}

func (t *table) slotOf(name, value string) (slot int, known bool) {
	if name != "" {
		if name, known = t.kind.fieldNamed(name, value); !known {
			return 0, false
		}
	}
	if slot, known = t.slots[name]; !known {
		slot = len(t.names)
		t.slots[name] = slot
		t.names = append(t.names, name)
	}
	return slot, true
}

func (t *table) index() {
	literals := make([][]markedText, len(t.names))
	t.needed = make([]uint8, len(t.rules))
	for i, rule := range t.rules {
		for n, c := range rule.condition.needs() {
			t.needed[i] |= 1 << n
			for _, l := range c {
				literals[l.slot] = append(literals[l.slot], markedText{l.text, mark{int32(i), 1 << n}})
			}
		}
		if t.needed[i] == 0 {
			t.always = append(t.always, int32(i))
		}
		t.keywords = t.keywords || slices.Contains(rule.slots, wholeText)
	}
	t.automata = make([]*automaton, len(t.names))
	t.readers = make([]reader, len(t.names))
	for slot, name := range t.names {
		t.readers[slot] = t.kind.fields[name]
		if len(literals[slot]) > 0 {
			t.automata[slot] = newAutomaton(literals[slot])
		}
	}
	if !t.keywords {
		t.readers[wholeText] = nil
	}
}

// event holds the fields of one record at a time, and counts what it has held.
type event struct {
	*table
	fields []field
	filled []int
	// met has, by rule, the clauses met so far. Touched lists the rules that have any.
	met     []uint8
	touched []int32
	matched []*Rule

	// records is by service, and everPresent by slot.
	records     [serviceCount]int
	everPresent []bool
}

type field struct {
	present, isFolded bool
	value, folded     string
}

func (f *field) text(cased bool) string {
	if cased {
		return f.value
	}
	if !f.isFolded {
		f.folded, f.isFolded = fold(f.value), true
	}
	return f.folded
}

// newEvent returns nil for a kind that no rule is about.
func (s *Set) newEvent(kind string) *event {
	t := s.tables[kind]
	if t == nil {
		return nil
	}
	return &event{table: t, fields: make([]field, len(t.names)), met: make([]uint8, len(t.rules)), everPresent: make([]bool, len(t.names))}
}

func (e *event) reset() {
	for _, slot := range e.filled {
		e.fields[slot] = field{}
	}
	e.filled = e.filled[:0]
}

// put keeps the first value of a field, so that what a program sent cannot override what the kernel said.
func (e *event) put(slot int, value string) {
	if field := &e.fields[slot]; !field.present {
		field.present, field.value = true, value
		e.filled = append(e.filled, slot)
		e.everPresent[slot] = true
	}
}

func (e *event) putNamed(name, value string) {
	if slot := e.slots[name]; slot != wholeText {
		e.put(slot, value)
	}
}

func (e *event) meet(marks []mark) {
	for _, m := range marks {
		if e.met[m.rule] == 0 {
			e.touched = append(e.touched, m.rule)
		}
		e.met[m.rule] |= m.clause
	}
}

// match returns the rules of some services that the fields match. The list is valid until the next call.
func (e *event) match(of services) []*Rule {
	of.countIn(&e.records)
	for _, slot := range e.filled {
		if a := e.automata[slot]; a != nil {
			a.scan(e.fields[slot].value, e)
		}
	}
	e.matched = e.matched[:0]
	e.touched = append(e.touched, e.always...)
	for _, i := range e.touched {
		if rule := e.rules[i]; e.met[i] == e.needed[i] && rule.service&of != 0 && rule.condition.matches(e) {
			e.matched = append(e.matched, rule)
		}
		e.met[i] = 0
	}
	e.touched = e.touched[:0]
	return e.matched
}
