package sim

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// journalPath holds the output of journalctl -o json, with fewer fields.
const journalPath = "/var/log/journal/journal.json"

const journalSeparator = "\x00"

func (l *Log) renderJournal() {
	const fieldBytes = 110
	m := l.machine
	var text strings.Builder
	size := 0
	lines := slices.DeleteFunc(l.lines, func(line logLine) bool { return line.at < l.keptFrom || line.at >= m.End })
	for _, line := range lines {
		size += fieldBytes + len(l.textOf(line))
	}
	text.Grow(size)
	var entry []byte
	written := m.Start
	for _, line := range lines {
		entry = m.journalEntry(entry[:0], line.at, l.textOf(line))
		text.Write(entry)
		written = line.at
	}
	m.Create(l.path, l.permissions, m.Root, max(m.Start, l.keptFrom), Content{}).Rewrite(written, Text(text.String()))
}

// journalEntry takes a process's name, its id and its message, with journalSeparator between them.
func (m *Machine) journalEntry(entry []byte, at Time, drafted []byte) []byte {
	process, rest, _ := bytes.Cut(drafted, []byte(journalSeparator))
	pid, message, _ := bytes.Cut(rest, []byte(journalSeparator))
	entry = strconv.AppendInt(append(entry, `{"__REALTIME_TIMESTAMP":"`...), int64(at/Microsecond), 10)
	entry = append(append(entry, `","_HOSTNAME":"`...), m.Name...)
	entry = append(append(entry, `","SYSLOG_IDENTIFIER":"`...), process...)
	if string(pid) != "0" {
		entry = append(append(entry, `","_PID":"`...), pid...)
	}
	entry = append(entry, `","MESSAGE":`...)
	needsEscapes := bytes.ContainsRune(message, '"') || bytes.ContainsRune(message, '\\')
	if needsEscapes {
		// Messages are ASCII, for which Go's quoting is JSON's.
		entry = strconv.AppendQuote(entry, string(message))
	} else {
		entry = append(append(append(entry, '"'), message...), '"')
	}
	return append(entry, '}', '\n')
}
