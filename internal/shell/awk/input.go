package awk

import (
	"errors"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// maxOpenFiles bounds those that getline has open, each of which may hold a buffer.
const maxOpenFiles = 64

// source splits a file into records.
type source struct {
	reader *command.Reader
	// buffer is read and not yet used. It starts at offset, and lines says where its lines end.
	buffer string
	offset int
	lines  []lineEnd
	// held is the memory that the buffer was counted for.
	held  int
	ended bool
}

type lineEnd struct {
	offset int
	origin command.Origin
}

func (s *source) abandon() { s.buffer, s.ended = "", true }

func (m *machine) closeSource(s *source) {
	m.use(-s.held)
	if s.reader != m.Stdin {
		s.reader.Close()
	}
}

// extend at least doubles the buffer, so that searching it again stays linear.
func (m *machine) extend(s *source) {
	parts := []string{s.buffer}
	for size := len(s.buffer); size <= 2*len(s.buffer); {
		line, ok := s.reader.Next()
		if !ok {
			s.ended = true
			break
		}
		m.pin(command.LineBytes + len(line.Text))
		size += len(line.Text)
		parts = append(parts, line.Text)
		s.lines = append(s.lines, lineEnd{s.offset + size, line.Origin})
	}
	if s.buffer == "" {
		parts = parts[1:]
	}
	s.buffer = m.join(parts, "")
	held := len(s.buffer) + command.LineBytes*len(s.lines)
	m.use(held - s.held)
	s.held = held
}

// take removes the start of the buffer, and gives the origin of the line where it began.
func (s *source) take(length int) (origin command.Origin) {
	if len(s.lines) > 0 {
		origin = s.lines[0].origin
	}
	s.buffer = s.buffer[length:]
	s.offset += length
	passed := 0
	for passed < len(s.lines) && s.lines[passed].offset <= s.offset {
		passed++
	}
	if passed == len(s.lines) {
		s.lines = s.lines[:0]
	} else {
		s.lines = s.lines[passed:]
	}
	return origin
}

func (m *machine) nextRecord(s *source) (command.Line, bool) {
	separator := m.text(m.recordSeparator.value)
	for {
		if separator == "" {
			s.take(len(s.buffer) - len(strings.TrimLeft(s.buffer, "\n")))
		}
		start, end, found := m.findSeparator(s, separator)
		if !found && !s.ended {
			m.extend(s)
			continue
		}
		if s.buffer == "" {
			return command.Line{}, false
		}
		text := s.buffer[:start]
		if m.terminator.text != s.buffer[start:end] {
			m.store(m.terminator, str(s.buffer[start:end]))
		}
		return command.Line{Text: text, Origin: s.take(end)}, true
	}
}

// findSeparator gives the end of the buffer if there is none.
func (m *machine) findSeparator(s *source, separator string) (start, end int, found bool) {
	if len(separator) == 1 {
		before, _, found := strings.Cut(s.buffer, separator)
		m.Spend(20 + len(before)/8)
		return len(before), min(len(before)+1, len(s.buffer)), found
	}
	if separator == "" {
		separator = "\n\n+|\n$"
	}
	for _, match := range m.pattern(separator).FindAll(s.buffer, 1) {
		if match[0] < match[1] {
			// One that reaches the end of the buffer may go on.
			return match[0], match[1], match[1] < len(s.buffer)
		}
	}
	return len(s.buffer), len(s.buffer), false
}

// nextMainRecord reads on through the operands.
func (m *machine) nextMainRecord() (command.Line, bool) {
	for m.current != nil || m.openNextOperand() {
		if m.current == nil {
			continue
		}
		if line, found := m.nextRecord(m.current); found {
			m.store(m.recordNumber, number(m.number(m.recordNumber.value)+1))
			m.store(m.fileRecord, number(m.number(m.fileRecord.value)+1))
			return line, true
		}
		m.closeSource(m.current)
		m.current = nil
		m.runFileRules(m.program.endFile)
	}
	return command.Line{}, false
}

func (m *machine) openNextOperand() bool {
	for m.operand+1 < m.whole(m.global("ARGC").value) {
		m.operand++
		m.Spend(command.LineCost)
		operand := m.find(m.arrayIn(m.global("ARGV")), strconv.Itoa(m.operand))
		if operand == nil {
			continue
		}
		if name := m.text(operand.value); name != "" && !m.assignWord(name) {
			m.openOperand(name)
			return true
		}
	}
	if m.hasInput {
		return false
	}
	m.openOperand("-")
	return true
}

func (m *machine) openOperand(name string) {
	m.hasInput = true
	reader, err := m.Open(name)
	if errors.Is(err, command.ErrIsFolder) {
		m.write(m.Name+": warning: "+name+" is a directory: skipped\n", true)
		return
	}
	if err != nil {
		fail("fatal: cannot open file `%.200s' for reading: %w", name, err)
	}
	m.current = &source{reader: reader}
	m.store(m.global("FILENAME"), str(name))
	m.store(m.global("ARGIND"), integer(m.operand))
	m.store(m.fileRecord, number(0))
	m.runFileRules(m.program.beginFile)
}

// runFileRules runs BEGINFILE or ENDFILE.
func (m *machine) runFileRules(rules []statement) {
	// A getline in them can come back here.
	m.descend(maxNesting * frameBytes)
	defer m.ascend(maxNesting * frameBytes)
	m.citing = false
	if ended := runAll(rules); ended != onward {
		m.Spend(panicCost)
		panic(ended)
	}
}

// sourceNamed gives what getline reads, or nil if it cannot be opened.
func (m *machine) sourceNamed(name string) *source {
	m.Spend(len(name))
	if m.opened[name] == nil {
		if len(m.opened) == maxOpenFiles {
			fail("over %d files are open; close() them", maxOpenFiles)
		}
		reader, err := m.Open(name)
		if err != nil {
			return nil
		}
		m.opened[strings.Clone(name)] = &source{reader: reader}
	}
	return m.opened[name]
}
