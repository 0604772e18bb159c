// Package live reads what was listed on a running host: its processes, sockets, modules, hashes and capabilities.
package live

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// headerReach is how many lines may come before a listing's header, such as a prompt or a warning.
const headerReach = 8

// hasHeader reports whether one of the first lines passes a test.
func hasHeader(head []byte, test func(line string) bool) bool {
	text := strings.TrimPrefix(artifact.WithoutColours(string(head)), "\ufeff")
	tried := 0
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if test(line) {
			return true
		}
		if tried++; tried == headerReach {
			break
		}
	}
	return false
}

func never([]byte) bool { return false }

func newRecord(line artifact.Line, action artifact.Action) *artifact.Record {
	return &artifact.Record{Offset: line.Offset, Length: line.Length(), Message: strings.TrimSpace(line.Text), Action: action}
}

func newDetail(line artifact.Line, pid int) *artifact.Record {
	r := newRecord(line, artifact.ProcessDetail)
	r.PID, r.Process = pid, &artifact.Process{}
	return r
}

func addField(r *artifact.Record, name string, value any) {
	r.Extra = append(r.Extra, artifact.Field{Name: name, Value: value})
}

// addNumber adds a field unless its text is no number.
func addNumber(r *artifact.Record, name, digits string) {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		addField(r, name, n)
	}
}

// number is 0 for anything but a pid or a port.
func number(digits string) int {
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

// cutWord takes the first word off a text.
func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " \t")
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], strings.TrimLeft(text[end:], " \t")
	}
	return text, ""
}
