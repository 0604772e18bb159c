package awk

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

type kind uint8

const (
	unsetKind kind = iota
	numberKind
	stringKind
	// inputKind is text from outside the program, which is a number if it looks like one.
	inputKind
)

type value struct {
	kind   kind
	number float64
	text   string
}

func number(n float64) value { return value{kind: numberKind, number: n} }
func integer(n int) value    { return number(float64(n)) }
func str(s string) value     { return value{kind: stringKind, text: s} }
func input(s string) value   { return value{kind: inputKind, text: s} }

func boolean(b bool) value {
	if b {
		return number(1)
	}
	return number(0)
}

func (m *machine) number(v value) float64 {
	if v.kind <= numberKind {
		return v.number
	}
	n, _ := m.leadingNumber(v.text)
	return n
}

// whole cuts a value to an integer that is safe to add to another.
func (m *machine) whole(v value) int {
	const far = 1 << 53
	n := m.number(v)
	if math.IsNaN(n) {
		return 0
	}
	return int(max(-far, min(n, far)))
}

// numeric gives a value's number if it is to be compared as one.
func (m *machine) numeric(v value) (float64, bool) {
	if v.kind == inputKind {
		return m.leadingNumber(v.text)
	}
	return v.number, v.kind != stringKind
}

func (m *machine) truth(v value) bool {
	if n, isNumber := m.numeric(v); isNumber {
		return n != 0
	}
	return v.text != ""
}

// leadingNumber reads the number that text starts with, and reports whether that is all of it.
func (m *machine) leadingNumber(text string) (n float64, isAll bool) {
	trimmed := strings.TrimSpace(text)
	start := skipSign(trimmed, 0)
	end := skipDigits(trimmed, start)
	digits := end - start
	if strings.HasPrefix(trimmed[end:], ".") {
		end = skipDigits(trimmed, end+1)
		digits = end - start - 1
	}
	m.Spend(30 + 2*(len(text)-len(trimmed)) + 6*end)
	if digits == 0 {
		return 0, false
	}
	if end < len(trimmed) && trimmed[end]|' ' == 'e' {
		exponent := skipSign(trimmed, end+1)
		if last := skipDigits(trimmed, exponent); last > exponent {
			end = last
			m.Spend(6 * end)
		}
	}
	n, _ = strconv.ParseFloat(trimmed[:end], 64)
	if digits > 19 || end > digits+2 {
		m.Spend(costOfDigits(n))
	}
	return n, end == len(trimmed)
}

// costOfDigits is the work of converting a number exactly, which grows with its exponent.
func costOfDigits(n float64) int {
	_, exponent := math.Frexp(n)
	if n == 0 || math.IsInf(n, 0) {
		exponent = 1024
	}
	return 300 + 30*max(exponent, -exponent)
}

func skipSign(text string, at int) int {
	if at < len(text) && (text[at] == '+' || text[at] == '-') {
		return at + 1
	}
	return at
}

func skipDigits(text string, at int) int {
	for at < len(text) && text[at] >= '0' && text[at] <= '9' {
		at++
	}
	return at
}

func (m *machine) text(v value) string { return m.textBy(m.convertFormat, v) }

// textBy spells a fraction by CONVFMT or OFMT.
func (m *machine) textBy(format *cell, v value) string {
	if v.kind != numberKind {
		return v.text
	}
	m.Spend(40)
	if math.Abs(v.number) < 1<<62 && v.number == math.Trunc(v.number) {
		return strconv.FormatInt(int64(v.number), 10)
	}
	if v.number == math.Trunc(v.number) {
		return m.sprintf("%d", []value{v})
	}
	// A %s in the format would come back here for ever.
	if strings.Contains(format.text, "s") {
		return m.sprintf("%.6g", []value{v})
	}
	return m.sprintf(format.text, []value{v})
}

func (m *machine) compare(a, b value) int {
	if x, isNumber := m.numeric(a); isNumber {
		if y, isNumber := m.numeric(b); isNumber {
			return cmp.Compare(x, y)
		}
	}
	return m.compareText(m.folded(m.text(a)), m.folded(m.text(b)))
}

func (m *machine) compareText(a, b string) int {
	m.Spend(10 + min(len(a), len(b))/8)
	return strings.Compare(a, b)
}

// folded honours IGNORECASE.
func (m *machine) folded(text string) string {
	if m.truth(m.ignoreCase.value) {
		return m.changeCase(text, 'A', 'Z')
	}
	return text
}

// changeCase gives the letters from first to last their other case.
func (m *machine) changeCase(text string, first, last byte) string {
	m.allocate(len(text))
	m.Spend(2 * len(text))
	changed := []byte(text)
	for i, letter := range changed {
		if letter >= first && letter <= last {
			changed[i] ^= ' '
		}
	}
	return string(changed)
}
