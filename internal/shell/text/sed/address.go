package sed

import (
	"github.com/postmortem/postmortem/internal/shell/regex"
)

type addressKind int

const (
	absent addressKind = iota
	lineNumber
	lastLine
	matching
	// stepping is first~step.
	stepping
	// following is +N, and nextMultiple is ~N. Both only end a range.
	following
	nextMultiple
)

type address struct {
	kind         addressKind
	number, step int
	regex        *regex.Regex
}

// selector says which lines a command applies to.
type selector struct {
	from, to address
	negated  bool

	// open is set within a range, and spent once one has been opened.
	open, spent bool
	// lastNumber is the line that ends the open range, if that is known.
	lastNumber int
}

func (p *parser) selector() (s selector) {
	s.from = p.address()
	if p.skip(" \t"); s.from.kind != absent && p.take(',') {
		switch p.skip(" \t"); {
		case p.take('+'):
			s.to = address{kind: following, number: p.number(0)}
		case p.take('~'):
			s.to = address{kind: nextMultiple, number: max(1, p.number(0))}
		default:
			s.to = p.address()
		}
		if s.to.kind == absent {
			fail("unexpected `,'")
		}
	}
	if s.startsOpen() && s.to.kind != matching {
		fail("invalid usage of line address 0")
	}
	p.skip(" \t")
	s.negated = p.take('!')
	p.skip(" \t")
	return s
}

func (p *parser) address() address {
	switch {
	case p.take('$'):
		return address{kind: lastLine}
	case p.atDigit():
		first := address{kind: lineNumber, number: p.number(0)}
		if p.take('~') {
			first.step = p.number(0)
		}
		if first.step > 0 {
			first.kind = stepping
		}
		return first
	case p.take('\\') || p.peek() == '/':
		pattern := p.delimited(p.next(), true)
		return address{kind: matching, regex: p.compile(pattern, p.take('I'))}
	}
	return address{}
}

// startsOpen picks out 0,/regex/.
func (s *selector) startsOpen() bool { return s.from.kind == lineNumber && s.from.number == 0 }

func (s *selector) reset() { s.open, s.spent = s.startsOpen(), s.startsOpen() }

func (m *machine) isAt(a *address) bool {
	switch a.kind {
	case lineNumber:
		return m.line == a.number
	case lastLine:
		return m.isLastLine()
	case matching:
		return m.use(a.regex).Match(m.pattern.text)
	case stepping:
		return m.line >= a.number && (m.line-a.number)%a.step == 0
	default:
		return true
	}
}

func (m *machine) selects(s *selector) bool {
	if s.to.kind == absent {
		return m.isAt(&s.from) != s.negated
	}
	return m.isWithin(s) != s.negated
}

func (m *machine) isWithin(s *selector) bool {
	opensHere := !s.open
	if opensHere && !m.openRange(s) {
		return false
	}
	switch s.to.kind {
	case lineNumber:
		s.open = m.line < s.to.number
		skippedStart := s.from.kind == lineNumber && m.line > s.from.number
		return m.line <= s.to.number || opensHere && !skippedStart
	case following, nextMultiple:
		s.open = m.line < s.lastNumber
	case matching:
		s.open = opensHere || !m.isAt(&s.to)
	default:
		s.open = !m.isAt(&s.to)
	}
	return true
}

// openRange also opens a range whose first line an earlier command has taken.
func (m *machine) openRange(s *selector) bool {
	if s.from.kind == lineNumber {
		s.open = !s.spent && m.line >= s.from.number
	} else {
		s.open = m.isAt(&s.from)
	}
	s.spent = s.spent || s.open
	s.lastNumber = m.line + s.to.number
	if s.to.kind == nextMultiple {
		s.lastNumber = s.lastNumber / s.to.number * s.to.number
	}
	return s.open
}
