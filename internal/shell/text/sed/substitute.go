package sed

import (
	"strings"

	"github.com/postmortem/postmortem/internal/shell/regex"
)

// substitution is an s command.
type substitution struct {
	regex       *regex.Regex
	replacement []piece
	// occurrence is the first match to replace, counted from 1.
	occurrence     int
	global, prints bool
}

// piece is part of a replacement: literal text, a change of case such as \U, or else a group.
type piece struct {
	literal string
	casing  byte
	group   int
}

func (p *parser) substitution() *substitution {
	delimiter := p.next()
	pattern := p.delimited(delimiter, true)
	s := &substitution{replacement: parseReplacement(p.delimited(delimiter, false)), occurrence: 1}
	ignoreCase := false
	for p.skip(" \t"); !p.atEndOfCommand(); p.skip(" \t") {
		if p.atDigit() {
			s.occurrence = p.number(0)
			continue
		}
		switch flag := p.next(); flag {
		case 'g':
			s.global = true
		case 'p':
			s.prints = true
		case 'i', 'I':
			ignoreCase = true
		case 'w', 'e':
			refuse(flag)
		default:
			fail("unknown option to `s'; these are: g p I and a number")
		}
	}
	if s.occurrence == 0 {
		fail("number option to `s' command may not be zero")
	}
	s.regex = p.compile(pattern, ignoreCase)
	for _, part := range s.replacement {
		if s.regex != nil && part.group > s.regex.Groups() {
			fail("invalid reference \\%d on `s' command's RHS", part.group)
		}
	}
	return s
}

func parseReplacement(text string) (pieces []piece) {
	for p := (parser{rest: text}); p.rest != ""; {
		var part piece
		switch {
		case p.take('&'):
		case !p.take('\\'):
			part.literal = p.until(`&\`)
		case p.atDigit():
			part.group = int(p.next() - '0')
		case strings.IndexByte("ULEul", p.peek()) >= 0:
			part.casing = p.next()
		default:
			part.literal = string([]byte{p.escape()})
		}
		pieces = append(pieces, part)
	}
	return pieces
}

// substitute reports whether it replaced anything.
func (m *machine) substitute(s *substitution) bool {
	limit, text := s.occurrence, m.pattern.text
	if s.global {
		limit = -1
	}
	matches := m.use(s.regex).FindAll(text, min(limit, len(text)+1))
	if len(matches) < s.occurrence {
		return false
	}
	result, copied := m.scratch[:0], 0
	for _, match := range matches[s.occurrence-1:] {
		result = append(result, text[copied:match[0]]...)
		result = m.appendReplacement(result, s.replacement, match)
		copied = match[1]
	}
	result = append(result, text[copied:]...)
	m.scratch = result
	m.Spend(len(m.scratch))
	m.pattern.setText(string(m.scratch))
	return true
}

func (m *machine) appendReplacement(result []byte, pieces []piece, match []int) []byte {
	var lasting, once byte
	for _, part := range pieces {
		text := part.literal
		switch {
		case part.casing == 'u' || part.casing == 'l':
			once = part.casing
		case part.casing != 0:
			lasting = part.casing
		case text == "" && 2*part.group < len(match) && match[2*part.group] >= 0:
			text = m.pattern.text[match[2*part.group]:match[2*part.group+1]]
		}
		m.Spend(instructionCost + len(text))
		m.Room(len(result) + len(text))
		start := len(result)
		result = append(result, text...)
		if text != "" {
			changeCase(result[start:], lasting)
			changeCase(result[start:start+1], once)
			once = 0
		}
	}
	return result
}

func changeCase(text []byte, casing byte) {
	var first byte
	switch casing {
	case 'U', 'u':
		first = 'a'
	case 'L', 'l':
		first = 'A'
	default:
		return
	}
	for i, b := range text {
		if first <= b && b < first+26 {
			text[i] ^= 'a' - 'A'
		}
	}
}
