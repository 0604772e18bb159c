package sed

import (
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

const instructionCost = 20

// outcome is what follows a command.
type outcome int

const (
	proceed outcome = iota
	// finish ends the cycle as the end of the script does, and discard does so without printing.
	finish
	discard
	// restart begins a cycle without reading a line.
	restart
)

type machine struct {
	*command.Call
	script          []*instruction
	input           input
	quiet, separate bool
	// end is what ends a line: a newline, or NUL.
	end string

	pattern, hold space
	// held is what the meter has been told of the two spaces and of appended.
	held     int
	appended []string
	scratch  []byte
	line     int
	file     string
	// next is the place in the script.
	next      int
	lastRegex *regex.Regex
	// replaced is what t tests.
	replaced bool
	// owesEnd is set after printing a line that had no end.
	owesEnd  bool
	quitting bool
}

func (m *machine) run() {
	m.hold.origins = []command.Origin{nil}
	for result := proceed; !m.quitting; {
		if result != restart && !m.read(&m.pattern) {
			return
		}
		result = m.cycle()
		if result == finish && !m.quiet {
			m.printPattern()
		}
		if result != restart {
			m.printAppended()
		}
	}
}

func (m *machine) read(into *space) bool {
	if !m.input.peek() {
		return false
	}
	record := &m.input.ahead
	m.input.loaded = false
	if m.line == 0 || record.first && m.separate {
		m.line = 0
		m.hold = space{origins: []command.Origin{nil}}
		for _, in := range m.script {
			in.reset()
		}
	}
	m.printAppended()
	m.line++
	m.file, m.replaced = record.file, false
	*into = space{text: record.Text, origins: append(into.origins[:0], record.Origin), unended: record.unended}
	return true
}

func (m *machine) isLastLine() bool {
	return !m.input.peek() || m.separate && m.input.ahead.first
}

// use remembers an expression, or gives the last one for nil.
func (m *machine) use(expression *regex.Regex) *regex.Regex {
	if expression != nil {
		m.lastRegex = expression
	}
	if m.lastRegex == nil {
		fail("no previous regular expression")
	}
	return m.lastRegex
}

func (m *machine) cycle() outcome {
	for m.next = 0; m.next < len(m.script); {
		in := m.script[m.next]
		m.next++
		m.Spend(instructionCost)
		if !m.selects(&in.selector) {
			if in.name == '{' {
				m.next = in.target
			}
			continue
		}
		result := m.execute(in)
		m.countMemory()
		if result != proceed {
			return result
		}
	}
	return finish
}

func (m *machine) countMemory() {
	if now := m.pattern.bytes() + m.hold.bytes() + 16*len(m.appended); now > m.held {
		m.Hold(now - m.held)
		m.held = now
	}
}

func (m *machine) execute(in *instruction) outcome {
	switch in.name {
	case 'a', 'i', 'l', 'p', 'P', '=', 'F':
		m.show(in)
	case 'g', 'G', 'h', 'H', 'x', 'y', 'z':
		m.edit(in)
	case 'b':
		m.next = in.target
	case 't', 'T':
		if m.replaced == (in.name == 't') {
			m.next = in.target
		}
		m.replaced = false
	case 's':
		if m.substitute(in.substitution) {
			m.replaced = true
			if in.substitution.prints {
				m.printPattern()
			}
		}
	case 'c':
		if !in.open {
			m.printText(in.text)
		}
		return discard
	case 'd':
		return discard
	case 'D':
		return m.dropFirstLine()
	case 'n', 'N':
		return m.readNext(in.name == 'N')
	case 'q', 'Q':
		return m.quit(in)
	}
	return proceed
}

func (m *machine) edit(in *instruction) {
	switch in.name {
	case 'g':
		m.pattern.copyOf(m.Meter, &m.hold)
	case 'G':
		m.pattern.add(m.Meter, m.end, &m.hold)
	case 'h':
		m.hold.copyOf(m.Meter, &m.pattern)
	case 'H':
		m.hold.add(m.Meter, m.end, &m.pattern)
	case 'x':
		m.pattern, m.hold = m.hold, m.pattern
	case 'y':
		m.Fit(2 * len(m.pattern.text))
		text := []byte(m.pattern.text)
		for i, b := range text {
			text[i] = in.mapping[b]
		}
		m.pattern.setText(string(text))
	case 'z':
		m.pattern.setText("")
	}
}

func (m *machine) dropFirstLine() outcome {
	first, rest, found := strings.Cut(m.pattern.text, m.end)
	m.Spend(len(first) / 8)
	if !found {
		return discard
	}
	m.pattern.setText(rest)
	if len(m.pattern.origins) > 1 {
		m.pattern.origins = m.pattern.origins[1:]
	}
	return restart
}

func (m *machine) readNext(appends bool) outcome {
	if m.isLastLine() {
		return finish
	}
	if !appends {
		if !m.quiet {
			m.printPattern()
		}
		m.read(&m.pattern)
		return proceed
	}
	var next space
	m.read(&next)
	m.pattern.add(m.Meter, m.end, &next)
	return proceed
}

func (m *machine) quit(in *instruction) outcome {
	m.quitting = true
	if m.Status == 0 {
		m.Status = in.number & 0xff
	}
	if in.name == 'Q' {
		m.appended = nil
		return discard
	}
	if !m.quiet {
		m.printPattern()
	}
	m.printText("")
	return discard
}
