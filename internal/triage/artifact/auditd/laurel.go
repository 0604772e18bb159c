package auditd

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// LaurelParser reads the audit events that LAUREL writes as JSON, one to a line.
var LaurelParser = &artifact.Parser{
	Name: "audit_laurel", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Commands,
	Matches: func(head []byte) bool {
		return artifact.Mostly(head, func(text string) bool {
			e, _ := readLaurel(text) // a line may be longer than the head
			return e.ReadStamp()
		})
	},
	Parse: func(in *artifact.Input) error {
		meaning := NewInterpreter(in.File.Host)
		return in.Lines(func(line artifact.Line) bool {
			e, whole := readLaurel(line.Text)
			if !whole || !e.ReadStamp() || len(e.Lines) == 0 {
				in.Skip(line.Offset, "a line that is not a whole audit event")
				return true
			}
			e.offset, e.end = line.Offset, line.End()
			return in.Emit(meaning.Record(e))
		})
	},
}

// readLaurel turns an event back into the lines that it was made of.
func readLaurel(text string) (e *Event, whole bool) {
	e = &Event{}
	whole = scan.Members(strings.TrimPrefix(text, "@cee:"), func(kind, value string) {
		switch {
		case kind == "ID":
			e.Stamp = scan.Text(value)
		case kind == "NODE":
			e.Node = scan.Text(value)
		case e.Stamp == "" || kind == "LABELS" || kind == "CONTAINER_INFO" || kind == "PARENT_INFO":
		default:
			for object := range scan.Items(value) {
				line := laurelLine{kind: kind, event: e}
				scan.Members(object, line.add)
				e.Lines = append(e.Lines, Line{Kind: kind, Body: strings.TrimSpace(line.own.String()) + enrichment + line.enriched.String()})
			}
		}
	})
	return e, whole
}

type laurelLine struct {
	kind          string
	event         *Event
	own, enriched strings.Builder
	nested        bool
}

func (l *laurelLine) add(name, value string) {
	switch {
	case name == "ARGV":
		l.addArguments(value)
	case name == "ARGV_STR" && l.kind == "EXECVE":
		l.event.command = laurelText(value)
	case name == "msg" && value[0] == '{' && !l.nested:
		l.nested = true
		scan.Members(value, l.add)
	case name == "msg" && value[0] == '"':
		l.own.WriteString(" msg='" + laurelText(value) + "'")
	case value[0] == '{' || value[0] == '[' || value == "null":
	case name == strings.ToUpper(name):
		l.enriched.WriteString(" " + name + "=" + quoted(laurelText(value)))
	case name == "arch":
		l.own.WriteString(" arch=" + strings.TrimPrefix(laurelText(value), "0x"))
	case isText(name) || name == "saddr":
		l.own.WriteString(" " + name + "=" + encode(laurelText(value)))
	default:
		l.own.WriteString(" " + name + "=" + quoted(laurelText(value)))
	}
}

func (l *laurelLine) addArguments(list string) {
	var arguments []string
	for item := range scan.Items(list) {
		arguments = append(arguments, laurelText(item))
	}
	if l.kind == "PROCTITLE" {
		l.own.WriteString(" proctitle=" + encode(strings.Join(arguments, "\x00")))
		return
	}
	for i, argument := range arguments {
		l.own.WriteString(" a" + strconv.Itoa(i) + "=" + encode(argument))
	}
}

// laurelText undoes the percent-encoding of bytes that JSON cannot hold.
func laurelText(value string) string {
	text := scan.Text(value)
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// quoted keeps a value with spaces in one field.
func quoted(text string) string {
	if strings.ContainsAny(text, ` "`) {
		return `"` + strings.ReplaceAll(text, `"`, "'") + `"`
	}
	return text
}
