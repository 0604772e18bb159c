package auditd

import (
	"bytes"
	"cmp"
	"iter"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// Place is where a line lies in its file. Rendered is as in a record.
type Place struct {
	Offset, Length int64
	Rendered       string
}

// quotedBytes is how far into an event a citation of it is sure to reach.
const quotedBytes = 3000

// EventOf returns the event that a record was made of, or nil.
func EventOf(r *artifact.Record) *Event {
	event, _ := r.Original.(*Event)
	return event
}

// CommandLine is the arguments of the program that was started, joined by spaces and not quoted.
func (e *Event) CommandLine() string {
	var list arguments
	title := ""
	for _, l := range e.Lines {
		body, _, _ := strings.Cut(l.Body, enrichment)
		switch l.Kind {
		case "EXECVE":
			list.read(body)
		case "PROCTITLE":
			title = decode(strings.TrimPrefix(body, "proctitle="))
		}
	}
	return cmp.Or(e.command, string(bytes.Join(list, []byte(" "))), strings.ReplaceAll(title, "\x00", " "))
}

// Entries yields the event's lines. The kernel spreads long arguments over several, which come as one.
func (e *Event) Entries() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for rest := e.Lines; len(rest) > 0; {
			line, run := rest[0], 1
			for line.Kind == "EXECVE" && run < len(rest) && rest[run].Kind == "EXECVE" {
				run++
			}
			if run > 1 {
				line.Body = joinBodies(rest[:run])
			}
			if rest = rest[run:]; !yield(line) {
				return
			}
		}
	}
}

func joinBodies(lines []Line) string {
	bodies := make([]string, len(lines))
	for i, line := range lines {
		bodies[i], _, _ = strings.Cut(line.Body, enrichment)
	}
	return strings.Join(bodies, " ")
}

// Fields shows each field of a line, without quotes or hex, and then those that the daemon looked up.
// It reports whether any was in hex. A value that the line gives as none is empty.
func (l Line) Fields(each func(name, value string)) (hadHex bool) {
	body, names, _ := strings.Cut(l.Body, enrichment)
	if l.Kind == "EXECVE" {
		return eachArgument(body, each)
	}
	for name, raw := range pairs(body) {
		value := valueOf(name, raw)
		if value != "" && len(raw) == 2*len(value) && raw[0] != '"' {
			hadHex, value = true, withoutSeparators.Replace(value)
		}
		each(name, value)
	}
	for name, raw := range pairs(names) {
		each(name, strings.Trim(raw, `"`))
	}
	return hadHex
}

// withoutSeparators shows what parts the words of a title, and the keys of a rule.
var withoutSeparators = strings.NewReplacer("\x00", " ", "\x01", ",")

func eachArgument(body string, each func(name, value string)) (hadHex bool) {
	var long strings.Builder
	longName := ""
	flush := func() {
		if longName != "" {
			each(longName, long.String())
			longName = ""
			long.Reset()
		}
	}
	for name, raw := range pairs(body) {
		whole, _, isPart := strings.Cut(name, "[")
		if whole != longName {
			flush()
		}
		if name == "argc" || strings.HasSuffix(name, "_len") {
			each(name, raw)
			continue
		}
		hadHex = hadHex || !strings.HasPrefix(raw, `"`)
		if isPart {
			longName = whole
			long.WriteString(decode(raw))
		} else {
			each(name, decode(raw))
		}
	}
	flush()
	return hadHex
}

// CallName names a system call by a line's arch and syscall fields. One that is unknown keeps its number.
func CallName(arch, number string) string {
	if _, err := strconv.Atoi(number); err != nil {
		return number
	}
	p := Interpreter{fields: []pair{{"arch", arch}, {"syscall", number}}}
	return p.systemCall()
}
