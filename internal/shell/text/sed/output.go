package sed

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// show runs the commands that only print.
func (m *machine) show(in *instruction) {
	switch in.name {
	case 'a':
		m.appended = append(m.appended, in.text)
	case 'i':
		m.printText(in.text)
	case '=':
		m.printText(strconv.Itoa(m.line) + m.end)
	case 'F':
		m.printText(m.file + m.end)
	case 'l':
		m.Fit(8 * len(m.pattern.text))
		m.print(spellOut(m.pattern.text, in.number)+m.end, m.patternOrigin())
	case 'p':
		m.printPattern()
	case 'P':
		if first, _, found := strings.Cut(m.pattern.text, m.end); found {
			m.print(first+m.end, m.pattern.origins[0])
		} else {
			m.printPattern()
		}
	}
}

func (m *machine) patternOrigin() command.Origin {
	m.Spend(len(m.pattern.origins))
	return m.pattern.origin()
}

func (m *machine) print(text string, origin command.Origin) {
	if m.owesEnd {
		m.owesEnd = false
		m.Print(m.end)
	}
	m.Write(command.Line{Text: text, Origin: origin})
}

func (m *machine) printText(text string) { m.print(text, nil) }

func (m *machine) printAppended() {
	for _, text := range m.appended {
		m.printText(text)
	}
	m.appended = m.appended[:0]
}

// printPattern gives each line its own origin, as long as the script has kept them apart.
func (m *machine) printPattern() {
	text, origins := m.pattern.text, m.pattern.origins
	if !m.pattern.unended {
		text += m.end
	}
	if len(origins) > 1 && strings.Count(m.pattern.text, m.end)+1 == len(origins) {
		for line := range strings.SplitAfterSeq(text, m.end) {
			if line != "" {
				m.print(line, origins[0])
				origins = origins[1:]
			}
		}
	} else {
		m.print(text, m.patternOrigin())
	}
	m.owesEnd = m.pattern.unended
}

// spellOut is what l prints. A width of 0 folds no line.
func spellOut(text string, width int) string {
	var output []byte
	column := 0
	for _, b := range []byte(text) {
		spelt := []byte{b}
		if at := strings.IndexByte("\\\a\b\f\n\r\t\v", b); at >= 0 {
			spelt = []byte{'\\', `\abfnrtv`[at]}
		} else if b < ' ' || b > '~' {
			spelt = []byte{'\\', '0' + b>>6, '0' + b>>3&7, '0' + b&7}
		}
		if width > 0 && column+len(spelt) >= width {
			output = append(output, "\\\n"...)
			column = 0
		}
		output = append(output, spelt...)
		column += len(spelt)
	}
	return string(output) + "$"
}
