package auditd

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// cutTorn parts a half-written line from the record that was written straight after it. The kernel and
// libaudit turn any value with a space into hex, so only the free text that a program sends can imitate a record.
func (p *reader) cutTorn(line artifact.Line) (first, rest artifact.Line) {
	start := nextRecord(line.Text)
	if start <= 0 {
		return line, rest
	}
	first = artifact.Line{Text: line.Text[:start], Offset: line.Offset}
	rest = artifact.Line{Text: line.Text[start:], Offset: first.End()}
	second := rest.Text
	if end := nextRecord(second); end > 0 {
		second = second[:end]
	}
	if closesOpenQuote(second) || isInterpreted(first.Text) {
		p.in.Skip(rest.Offset, "what may be a record inside another")
		return line, artifact.Line{}
	}
	return first, rest
}

// nextRecord finds the first start of a record other than at the start of the text, or gives -1.
func nextRecord(text string) int {
	const opening = " msg=audit("
	for at := 0; ; {
		// Brackets are rare, so this is much faster than a search for the whole opening.
		bracket := strings.IndexByte(text[at:], '(')
		if bracket < 0 {
			return -1
		}
		at += bracket + 1
		if before, found := strings.CutSuffix(text[:at], opening); found {
			if start := startOfHeader(before); start > 0 {
				return start
			}
		}
	}
}

// startOfHeader finds the "node=web type=CWD" that a text ends with, or gives -1.
func startOfHeader(text string) int {
	space := strings.LastIndexByte(text, ' ')
	kind := strings.LastIndexByte(text[space+1:], '=') + 1
	before, found := strings.CutSuffix(text[:space+1+kind], "type=")
	if !found {
		return -1
	}
	if spaced, ok := strings.CutSuffix(before, " "); ok {
		word := strings.LastIndexByte(spaced, ' ') + 1
		if node := strings.LastIndex(spaced[word:], "node="); node >= 0 {
			return word + node
		}
	}
	return len(before)
}

// closesOpenQuote reports whether a record's text ends a value that began before it.
func closesOpenQuote(text string) bool {
	if strings.Count(text, `"`)%2 == 1 {
		return true
	}
	own, _, _ := strings.Cut(text, enrichment)
	return strings.HasSuffix(own, "'") && (!strings.Contains(own, "msg='") || strings.HasSuffix(own, "''"))
}
