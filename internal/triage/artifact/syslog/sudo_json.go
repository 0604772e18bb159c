package syslog

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
)

const maxSudoEvent = 8 << 20

var (
	sudoEventStart = regexp.MustCompile(`^\s*(?:\{\s*)?"(?:accept|reject|alert|exit)"\s*:\s*\{\s*$`)
	sudoLogStart   = regexp.MustCompile(`(?m)^(?:@cee:)?[\s{]*(?:"sudo"\s*:\s*\{\s*)?"(?:accept|reject|alert|exit)"\s*:\s*\{`)
)

// SudoParser reads the file that sudo or its log server writes with log_format json or json_compact.
var SudoParser = &artifact.Parser{
	Name: "sudo_json", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Commands,
	Matches: func(head []byte) bool {
		return strings.Contains(string(head), `"submituser"`) && sudoLogStart.Match(head)
	},
	Parse: func(in *artifact.Input) error {
		p := sudoReader{in: in}
		err := in.Lines(p.read)
		p.abandon()
		return err
	},
}

// sudoReader goes by lines, since the indented form is one object that repeats its names, and may be cut short.
type sudoReader struct {
	in *artifact.Input
	// event has the lines of the one that is open, which starts at offset.
	event  []byte
	offset int64
	depth  int
}

func (p *sudoReader) read(line artifact.Line) bool {
	text := strings.TrimSuffix(strings.TrimSpace(line.Text), ",")
	switch {
	case strings.HasSuffix(text, "{") && sudoEventStart.MatchString(text):
		p.abandon()
		p.event = append(append(p.event, '{'), strings.TrimPrefix(text, "{")...)
		p.offset = line.Offset
		p.depth = 1
	case p.depth > 0:
		p.add(line, text)
	case strings.Trim(text, "{}") != "" && text != `"sudo": {`:
		p.emit(text, line.Offset, line.End())
	}
	return true
}

func (p *sudoReader) add(line artifact.Line, text string) {
	if strings.HasSuffix(text, "{") {
		p.depth++
	} else if text == "}" {
		p.depth--
	}
	if p.depth == 0 {
		p.emit(string(p.event)+"}}", p.offset, line.End())
		p.event = p.event[:0]
		return
	}
	p.event = append(p.event, line.Text...)
	if len(p.event) > maxSudoEvent {
		p.abandon()
	}
}

func (p *sudoReader) abandon() {
	if p.depth > 0 {
		p.in.Skip(p.offset, "an event that is cut short, or over 8 MiB long")
	}
	p.event = p.event[:0]
	p.depth = 0
}

func (p *sudoReader) emit(object string, offset, end int64) {
	r := artifact.Record{Offset: offset, Length: end - offset, Program: "sudo"}
	if message.ReadSudoJSON(&r, object) {
		p.in.Emit(&r)
	} else {
		p.in.Skip(offset, "text that is not a whole event of sudo's")
	}
}
