// Package syslog reads the files that syslog daemons write: traditional, RFC 3339, RFC 5424, BusyBox, custom
// templates and JSON. It also reads what journalctl prints, and the files that sshd and sudo write themselves.
package syslog

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
)

var knownName = regexp.MustCompile(`^((auth|daemon|kern|user|cron|mail|syslog|ufw)\.log|secure|syslog|messages|cron|maillog|debug)$`)

// Parser reads syslog files. The form is told line by line, since an upgrade can change it mid-file.
var Parser = &artifact.Parser{
	Name: "syslog", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins | artifact.Commands,
	Except:   regexp.MustCompile(`^((kern|cron|mail|ufw|sudo)\.log|cron|maillog|mail\.(err|warn|info)|debug)$`).MatchString,
	Named:    knownName.MatchString,
	Matches:  matches,
	Parse:    parse,
}

// matches wants more of a layout that applications use too: a line of one of the system's own programs.
func matches(head []byte) bool {
	ofSystem := false
	dated := artifact.Mostly(head, func(line string) bool {
		if line[0] == ' ' && ofSystem {
			return true // it continues the line before
		}
		s, rest, ok := message.CutStamp(line)
		if !ok {
			return false
		}
		var r artifact.Record
		message.ReadHeader(&r, s, rest)
		if inner, rest, wrapped := message.CutInnerStamp(r.Message); wrapped && r.Program == "" {
			s.Custom = true
			message.ReadHeader(&r, inner, rest)
		}
		traditional := !s.Custom && r.Program != "" && r.Field("level") == nil
		isQualifiedName := strings.Contains(rest, r.Program+":") && !strings.Contains(rest, r.Program+": ") // as in sudo:amd64
		ofSystem = ofSystem || !isQualifiedName && (traditional || message.IsSystemHeader(&r))
		return r.Program != ""
	})
	return dated && ofSystem || hasDatedSSH(head)
}

// hasDatedSSH knows sshd's log with a date and no tag, most of whose lines could be any program's.
func hasDatedSSH(head []byte) bool {
	found := false
	return artifact.Mostly(head, func(line string) bool {
		_, rest, ok := message.CutStamp(line)
		found = found || ok && message.IsBareSSH(rest)
		return ok
	}) && found
}

func parse(in *artifact.Input) error {
	p := reader{in: in, out: message.NewStream(in), dates: stamp.NewCalendar(in, message.CutStamp)}
	err := in.Lines(func(line artifact.Line) bool {
		for tears := 0; line.Text != ""; tears++ {
			if tears > maxTears {
				in.Skip(line.Offset, "the rest of a line that runs into over 16 others")
				break
			}
			line = p.read(line)
		}
		return true
	})
	p.flush()
	p.out.Close()
	return err
}

// reader holds each entry back, since the next line may continue it.
type reader struct {
	in        *artifact.Input
	out       *message.Stream
	dates     *stamp.Calendar
	held      *message.Entry
	continued []string
}

func (p *reader) flush() {
	e := p.held
	if e == nil {
		return
	}
	if len(p.continued) > 0 {
		e.Message += "\n" + strings.Join(p.continued, "\n")
		if e.Program == "sudo" {
			e.Text = unwrapped(e.Text, p.continued)
		}
		p.continued = p.continued[:0]
	}
	p.out.Put(e)
	p.held = nil
}

// unwrapped joins the lines of sudo's own file, which wraps at a space and indents by four.
// journalctl indents further, where the command itself had a line break.
func unwrapped(first string, more []string) string {
	var text strings.Builder
	text.WriteString(first)
	for _, line := range more {
		plain := strings.TrimLeft(line, " ")
		if len(line)-len(plain) > 4 {
			text.WriteByte('\n')
		} else {
			text.WriteByte(' ')
		}
		text.WriteString(plain)
	}
	return text.String()
}

// read returns what is left of the line, if it ran into another.
func (p *reader) read(line artifact.Line) (left artifact.Line) {
	s, rest, ok := message.CutStamp(line.Text)
	if !ok {
		return p.readUndated(line)
	}
	e := p.out.Next()
	message.ReadHeader(&e.Record, s, rest)
	p.dates.Place(&e.Record, s)
	if at := p.findTear(&e.Record, line, rest); at > 0 {
		line, left = cutAt(line, at)
		e.Record = artifact.Record{Time: e.Time}
		message.ReadHeader(&e.Record, s, rest[:len(rest)-len(left.Text)])
	}
	e.Offset, e.Length, e.Text = line.Offset, line.Length(), e.Message
	if left.Text != "" {
		e.Text = withoutCutAddress(e.Text)
	}
	if p.held != nil {
		repeat(e, p.held)
	}
	p.flush()
	p.held = e
	return left
}

func (p *reader) readUndated(line artifact.Line) (left artifact.Line) {
	switch {
	case strings.HasPrefix(line.Text, "-- ") && strings.HasSuffix(line.Text, " --"): // journalctl's own remarks
	case p.held != nil && continues(&p.held.Record, line):
		p.held.Length = line.End() - p.held.Offset
		p.continued = append(p.continued, line.Text)
	default:
		p.in.Skip(line.Offset, "a line with no date")
		if at := p.findTearInHeader(line.Text); at > 0 && line.Dropped == 0 {
			_, left = cutAt(line, at)
		}
	}
	return left
}

const maxContinued = 8 << 10

// continues tells the rest of a message from a line whose date is damaged.
func continues(r *artifact.Record, line artifact.Line) bool {
	adjacent := line.Offset-(r.Offset+r.Length) <= int64(len("\r\n"))
	indented := line.Text[0] <= ' '
	lacksPriority := r.Field("severity") != nil && line.Text[0] != '<'
	return adjacent && r.Length < maxContinued && (indented || lacksPriority)
}

// repeat reads sysklogd's way of folding lines, and gives the entry the meaning of the one before.
func repeat(e, before *message.Entry) {
	count, folded := strings.CutPrefix(strings.TrimPrefix(e.Message, "--- "), "last message repeated ")
	if !folded || e.Host != "" && e.Host != before.Host || e.Program != "" && e.Program != before.Program {
		return
	}
	count, _, _ = strings.Cut(count, " ")
	e.Host, e.Program, e.PID, e.Text = before.Host, before.Program, before.PID, before.Text
	e.Count = message.Repeats(count)
}
