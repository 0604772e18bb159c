package awk

import (
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Sizes in bytes, with room for the slack of Go's maps and slices.
const (
	valueBytes   = 48
	elementBytes = 176
)

// cell is a variable or an element. It is a scalar or an array by its first use.
type cell struct {
	value
	array *array
	// caller is the variable that a parameter was passed, which may yet turn out to be an array.
	caller *cell
	// origin is that of the input that its text was made from.
	origin command.Origin
}

// contribution is the longest text from input that the running statement has used.
type contribution struct {
	origin command.Origin
	bytes  int
}

func (m *machine) contribute(origin command.Origin, text string) {
	if origin != nil && len(text) > m.longest.bytes {
		m.longest = contribution{origin, len(text)}
	}
}

// use counts bytes that are kept, or gives them back. The meter is told only of a new peak.
func (m *machine) use(bytes int) {
	m.used += bytes
	if m.used > m.peak || m.used < 0 {
		m.Hold(m.used - m.peak)
		m.peak = m.used
	}
}

// pin counts bytes until the statement ends.
func (m *machine) pin(bytes int) {
	m.pinned += bytes
	m.use(bytes)
}

// unpin goes back to an earlier value of pinned.
func (m *machine) unpin(mark int) {
	m.used -= m.pinned - mark
	m.pinned = mark
}

// allocate is called before a temporary value is made.
func (m *machine) allocate(bytes int) {
	m.pin(bytes)
	m.Spend(30 + bytes/4)
}

// store copies the text, since a part of a string would keep all of it alive.
func (m *machine) store(c *cell, v value) {
	if c.array != nil {
		fail("an array is used as a scalar")
	}
	m.use(len(v.text) - len(c.text))
	if v.text != "" {
		m.Spend(30 + len(v.text)/4)
		v.text = strings.Clone(v.text)
	}
	c.value, c.origin = v, m.longest.origin
}

// load pins the text, since the cell may be overwritten while the value is in use.
func (m *machine) load(c *cell) value {
	if c.array != nil {
		fail("an array is used as a scalar")
	}
	m.pin(len(c.text))
	m.contribute(c.origin, c.text)
	return c.value
}

// builder is a temporary string that is counted as it grows.
type builder struct {
	text strings.Builder
	m    *machine
}

func (b *builder) add(text string) {
	b.m.pin(2 * len(text))
	b.m.Spend(10 + len(text)/2)
	b.text.WriteString(text)
}

func (b *builder) String() string { return b.text.String() }

func (m *machine) join(parts []string, separator string) string {
	size := len(separator) * max(len(parts)-1, 0)
	for _, part := range parts {
		size += len(part)
	}
	m.Spend(10 * len(parts))
	m.allocate(size)
	return strings.Join(parts, separator)
}
