package awk

import (
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// record is $0 and its fields. Each is made from the other only when it is asked for.
type record struct {
	line   string
	origin command.Origin
	fields []value
	// splitBy and matchBy are FS and FPAT as they were when the line was set.
	splitBy, matchBy string
	// joinBy is OFS as it was when a field was last set.
	joinBy           string
	isSplit, isStale bool
	// recordBytes is the memory that the texts were counted for.
	recordBytes int
}

func (m *machine) setRecord(line string) {
	m.use(len(line) - m.recordBytes)
	m.recordBytes = len(line)
	m.Spend(20 + len(m.fields))
	clear(m.fields)
	m.line, m.fields = line, m.fields[:0]
	m.isSplit, m.isStale = false, false
	m.splitBy, m.matchBy = m.text(m.fieldSeparator.value), m.fieldPattern.text
}

func (m *machine) addField(v value) {
	if len(m.fields) == cap(m.fields) {
		more := len(m.fields) + 16
		m.use(more * valueBytes)
		m.fields = append(make([]value, 0, len(m.fields)+more), m.fields...)
	}
	m.fields = append(m.fields, v)
}

func (m *machine) fieldCount() int {
	if m.isSplit {
		return len(m.fields)
	}
	m.isSplit = true
	add := func(text string) { m.addField(input(text)) }
	switch {
	case m.matchBy != "":
		for _, match := range m.pattern(m.matchBy).FindAll(m.line, -1) {
			add(m.line[match[0]:match[1]])
		}
	case m.text(m.recordSeparator.value) == "" && len(m.splitBy) == 1:
		for line := range strings.SplitSeq(m.line, "\n") {
			m.split(line, m.splitBy, add)
		}
	default:
		m.split(m.line, m.splitBy, add)
	}
	return len(m.fields)
}

func (m *machine) field(index int) value {
	switch {
	case index < 0:
		fail("attempt to access field %d", index)
	case index == 0:
		m.rebuild()
		m.pin(len(m.line))
		m.contribute(m.origin, m.line)
		return input(m.line)
	case index <= m.fieldCount():
		m.pin(m.recordBytes)
		m.contribute(m.origin, m.fields[index-1].text)
		return m.fields[index-1]
	}
	return input("")
}

func (m *machine) rebuild() {
	if !m.isStale {
		return
	}
	m.allocate(len(m.fields) * valueBytes / 2)
	texts := make([]string, len(m.fields))
	for i, field := range m.fields {
		texts[i] = m.text(field)
	}
	line := m.join(texts, m.joinBy)
	// The fields may still point into the old line, so they move into the new one.
	at := 0
	for i, text := range texts {
		if m.fields[i].kind != numberKind {
			m.fields[i].text = line[at : at+len(text)]
		}
		at += len(text) + len(m.joinBy)
	}
	m.use(len(line) - m.recordBytes)
	m.line, m.recordBytes, m.isStale = line, len(line), false
}

func (m *machine) setField(index int, v value) {
	if index < 0 {
		fail("attempt to access field %d", index)
	}
	m.allocate(len(v.text))
	v.text = strings.Clone(v.text)
	if index == 0 {
		m.setRecord(m.text(v))
		return
	}
	m.setFieldCount(max(index, m.fieldCount()))
	m.use(len(v.text))
	m.recordBytes += len(v.text)
	m.fields[index-1] = v
}

func (m *machine) setFieldCount(count int) {
	if count < 0 {
		fail("NF set to a negative value")
	}
	m.Spend(10 * max(count-m.fieldCount(), 0))
	for len(m.fields) < count {
		m.addField(input(""))
	}
	clear(m.fields[count:])
	m.fields = m.fields[:count]
	m.isStale, m.joinBy = true, m.text(m.outputFieldSeparator.value)
}

// split cuts text as FS does.
func (m *machine) split(text, separator string, add func(string)) {
	const fieldCost = 15
	m.Spend(fieldCost + 3*len(text))
	switch {
	case text == "":
	case separator == " ":
		splitAtBlanks(text, add)
	case len(separator) <= 1:
		for part := range strings.SplitSeq(text, separator) {
			m.Spend(fieldCost)
			add(part)
		}
	default:
		m.splitAtPattern(text, separator, add)
	}
}

func splitAtBlanks(text string, add func(string)) {
	start := 0
	for at := 0; at <= len(text); at++ {
		if at == len(text) || text[at] == ' ' || text[at] == '\t' || text[at] == '\n' {
			if at > start {
				add(text[start:at])
			}
			start = at + 1
		}
	}
}

func (m *machine) splitAtPattern(text, pattern string, add func(string)) {
	start := 0
	for _, match := range m.pattern(pattern).FindAll(text, -1) {
		if match[0] < match[1] {
			add(text[start:match[0]])
			start = match[1]
		}
	}
	add(text[start:])
}
