package sigma

import "slices"

// node is a part of a rule's condition.
type node interface {
	matches(e *event) bool
	// needs lists clauses, each of which holds for every event that matches. It may list none.
	needs() []clause
}

// clause says that at least one of some literals is in its field, in any letter case.
type clause []literal

type literal struct {
	slot int
	text string
}

// maxClauses is how many the prefilter follows for one rule.
const maxClauses = 8

type allOf []node

func (all allOf) matches(e *event) bool {
	for _, part := range all {
		if !part.matches(e) {
			return false
		}
	}
	return true
}

func (all allOf) needs() (clauses []clause) {
	for _, part := range all {
		clauses = append(clauses, part.needs()...)
	}
	return clauses[:min(len(clauses), maxClauses)]
}

type anyOf []node

func (either anyOf) matches(e *event) bool {
	for _, part := range either {
		if part.matches(e) {
			return true
		}
	}
	return false
}

// needs joins one clause of each alternative into one that holds whichever of them matched.
func (either anyOf) needs() []clause {
	each := make([][]clause, len(either))
	most := 0
	for i, part := range either {
		if each[i] = part.needs(); len(each[i]) == 0 {
			return nil
		}
		most = max(most, len(each[i]))
	}
	joined := make([]clause, most)
	for i := range joined {
		for _, clauses := range each {
			joined[i] = append(joined[i], clauses[min(i, len(clauses)-1)]...)
		}
	}
	return joined
}

type not struct{ inner node }

func (n not) matches(e *event) bool { return !n.inner.matches(e) }
func (not) needs() []clause         { return nil }

// present tests that the event has the field in a slot.
type present int

func (p present) matches(e *event) bool { return e.fields[p].present }
func (present) needs() []clause         { return nil }

// valueTest tests a field that is present. Every value that it accepts holds the literal.
type valueTest struct {
	slot    int
	cased   bool
	literal string
	accepts func(value string) bool
}

func (t valueTest) matches(e *event) bool {
	field := &e.fields[t.slot]
	return field.present && t.accepts(field.text(t.cased))
}

func (t valueTest) needs() []clause {
	if text := longestASCII(t.literal); text != "" {
		return []clause{{{t.slot, text}}}
	}
	return nil
}

func longestASCII(text string) (longest string) {
	start := 0
	for i, c := range slices.Concat([]byte(text), []byte{0xff}) {
		if c < 0x80 {
			continue
		}
		if i-start > len(longest) {
			longest = text[start:i]
		}
		start = i + 1
	}
	return longest
}

// sameAs compares a field with another.
type sameAs struct {
	slot, other int
	modifiers
}

func (s sameAs) matches(e *event) bool {
	field, other := &e.fields[s.slot], &e.fields[s.other]
	if !field.present || !other.present {
		return false
	}
	pattern := starred{other.text(s.cased)}
	if s.openStart {
		pattern = slices.Insert(pattern, 0, "")
	}
	if s.openEnd {
		pattern = append(pattern, "")
	}
	return pattern.match(field.text(s.cased))
}

func (sameAs) needs() []clause { return nil }
