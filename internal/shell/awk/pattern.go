package awk

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/regex"
)

const (
	maxPatternBytes = 64 << 10
	// maxCacheBytes is the memory past which compiled patterns are forgotten.
	maxCacheBytes = 8 << 20
)

type patternKey struct {
	text       string
	ignoreCase bool
}

func (m *machine) pattern(text string) *regex.Regex {
	m.Spend(30 + len(text)/4)
	key := patternKey{text, m.truth(m.ignoreCase.value)}
	if known := m.patterns[key]; known != nil {
		return known
	}
	if len(text) > maxPatternBytes {
		fail("a regular expression is over %d KiB", maxPatternBytes>>10)
	}
	if m.patternBytes > maxCacheBytes {
		clear(m.patterns)
		m.use(-m.patternBytes)
		m.patternBytes = 0
	}
	before := m.Spent()
	m.Spend(3000 + 300*len(text))
	options := regex.Options{Syntax: regex.Extended, Escapes: true, IgnoreCase: key.ignoreCase}
	compiled, err := regex.Compile(m.Meter, options, asExtended(text))
	if err != nil {
		fail("/%.80s/: %w", text, err)
	}
	// Its size follows the work of compiling it.
	size := int(m.Spent()-before) / 4
	m.use(size)
	m.patternBytes += size
	key.text = strings.Clone(text)
	m.patterns[key] = compiled
	return compiled
}

// asExtended rewrites what awk reads otherwise than sed -E: \y, \b, octal, and escapes in brackets.
func asExtended(pattern string) string {
	var out strings.Builder
	bracketEnd := 0
	for at := 0; at < len(pattern); at++ {
		inBracket := at < bracketEnd
		if pattern[at] == '[' && !inBracket {
			bracketEnd = at + bracketLength(pattern[at:])
			if bracketEnd == at+1 {
				fail("/%.80s/: a [ has no end", pattern)
			}
		}
		if pattern[at] != '\\' || at+1 == len(pattern) {
			out.WriteByte(pattern[at])
			continue
		}
		at++
		switch letter := pattern[at]; {
		case letter >= '0' && letter <= '7':
			end := min(skipDigits(pattern, at), at+3)
			code, _ := strconv.ParseUint(pattern[at:end], 8, 8)
			fmt.Fprintf(&out, `\x%02x`, code)
			at = end - 1
		case letter == 'b':
			out.WriteString(`\x08`)
		case inBracket && !strings.ContainsRune("ntrx", rune(letter)):
			fmt.Fprintf(&out, `\x%02x`, letter)
		case letter == 'y':
			out.WriteString(`\b`)
		default:
			out.WriteString(pattern[at-1 : at+1])
		}
	}
	return out.String()
}

// bracketLength measures the bracket expression that text starts with, or gives 1 if it has no end.
func bracketLength(text string) int {
	rest := strings.TrimPrefix(strings.TrimPrefix(text[1:], "^"), "]")
	inClass := false
	for at := len(text) - len(rest); at < len(text); at++ {
		switch {
		case text[at] == '\\':
			at++
		case strings.HasPrefix(text[at:], "[:") && at+2 < len(text) && text[at+2] >= 'a' && text[at+2] <= 'x':
			inClass = true
		case text[at] == ']' && inClass && text[at-1] == ':':
			inClass = false
		case text[at] == ']':
			return at + 1
		}
	}
	return 1
}

// replace puts the replacement in place of each match. With groups it reads \1 as gensub does.
func (m *machine) replace(text string, matches [][]int, replacement string, groups bool) string {
	out := builder{m: m}
	copied := 0
	for _, match := range matches {
		out.add(text[copied:match[0]])
		copied = match[1]
		for at := 0; at < len(replacement); at++ {
			piece, next := replacement[at:at+1], byte(0)
			if piece == `\` && at+1 < len(replacement) {
				next = replacement[at+1]
			}
			switch {
			case piece == "&":
				piece = groupOf(text, match, 0)
			case groups && next >= '0' && next <= '9':
				piece = groupOf(text, match, int(next-'0'))
				at++
			case next == '&', groups && next != 0, strings.HasPrefix(replacement[at:], `\\&`):
				at++
				piece = replacement[at : at+1]
			}
			out.add(piece)
		}
	}
	out.add(text[copied:])
	return out.String()
}

func groupOf(text string, match []int, group int) string {
	if 2*group >= len(match) || match[2*group] < 0 {
		return ""
	}
	return text[match[2*group]:match[2*group+1]]
}
