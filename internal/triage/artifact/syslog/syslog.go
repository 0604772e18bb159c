// Package syslog reads the files that syslog daemons write: traditional, RFC 3339, RFC 5424 and
// BusyBox. It also reads what journalctl prints.
package syslog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

var knownName = regexp.MustCompile(`^((auth|daemon|kern|user|cron|mail|syslog|ufw)\.log|secure|syslog|messages|cron|maillog|debug)$`)

// Parser reads syslog files. The form is told line by line, since an upgrade can change it mid-file.
var Parser = &artifact.Parser{
	Name: "syslog", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins | artifact.Commands,
	Except:   regexp.MustCompile(`^((kern|cron|mail|ufw)\.log|cron|maillog|mail\.(err|warn|info)|debug)$`).MatchString,
	Named:    knownName.MatchString,
	Matches: func(head []byte) bool {
		return artifact.Mostly(head, func(line string) bool {
			stamp, rest, ok := cutStamp(line)
			var r artifact.Record
			readHeader(&r, stamp, rest)
			return ok && r.Program != ""
		})
	},
	Parse: parse,
}

func parse(in *artifact.Input) error {
	p := reader{in: in}
	err := in.Lines(p.read)
	p.flush()
	return err
}

// reader holds each record back, since the next line may continue it.
type reader struct {
	in        *artifact.Input
	years     calendar
	record    artifact.Record
	continued []string
}

func (p *reader) flush() bool {
	if len(p.continued) > 0 {
		p.record.Message, p.continued = p.record.Message+"\n"+strings.Join(p.continued, "\n"), p.continued[:0]
	}
	return p.record.Length == 0 || p.in.Emit(&p.record)
}

func (p *reader) read(line artifact.Line) bool {
	r := &p.record
	stamp, rest, ok := cutStamp(line.Text)
	if !ok {
		switch {
		case strings.HasPrefix(line.Text, "-- ") && strings.HasSuffix(line.Text, " --"): // journalctl's own remarks
		case r.Length > 0 && continues(r, line):
			r.Length, p.continued = line.End()-r.Offset, append(p.continued, line.Text)
		default:
			p.in.Skip(line.Offset, "a line with no date")
		}
		return true
	}
	if !p.flush() {
		return false
	}
	if !repeat(r, stamp, rest) {
		*r = artifact.Record{Extra: r.Extra[:0]}
		readHeader(r, stamp, rest)
		Understand(r)
	}
	r.Offset, r.Length = line.Offset, int64(len(line.Text))
	p.years.place(p.in, r, stamp)
	return true
}

const maxContinued = 8 << 10

// continues tells the rest of a message from a line whose date is damaged.
func continues(r *artifact.Record, line artifact.Line) bool {
	return line.Offset-(r.Offset+r.Length) <= 2 && r.Length < maxContinued && (line.Text[0] <= ' ' || r.Field("severity") != nil && line.Text[0] != '<')
}

// repeat reads sysklogd's way of folding lines, and makes the record before stand for the repeats.
func repeat(r *artifact.Record, s stamp, rest string) bool {
	if !strings.HasSuffix(rest, " times") && !strings.HasSuffix(rest, " times ---") {
		return false
	}
	var line artifact.Record
	readHeader(&line, s, rest)
	count, folded := strings.CutPrefix(strings.TrimPrefix(line.Message, "--- "), "last message repeated ")
	if !folded || r.Length == 0 || line.Host != "" && line.Host != r.Host || line.Program != "" && line.Program != r.Program {
		return false
	}
	r.Message, r.Count, r.Extra = line.Message, repeats(word(count)), line.Extra
	return true
}

const maxRepeats = 1_000_000

func repeats(count string) int {
	n, _ := strconv.Atoi(count)
	return min(n, maxRepeats)
}

var severities = []string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}

// readHeader splits what follows the date into host, program, pid and message.
func readHeader(r *artifact.Record, s stamp, rest string) {
	if s.priority >= 0 {
		r.Extra = append(r.Extra, artifact.Field{Name: "severity", Value: severities[s.priority%8]})
	}
	if s.structured {
		readStructured(r, rest)
		return
	}
	first, after := cutWord(rest)
	if !strings.HasSuffix(first, ":") && first != "---" && levelOf(first) == "" {
		r.Host, rest = first, after
		first, after = cutWord(rest)
	}
	if level := levelOf(first); level != "" {
		r.Extra, rest = append(r.Extra, artifact.Field{Name: "level", Value: level}), after
		first, after = cutWord(rest)
	}
	tag, tagged := strings.CutSuffix(first, ":")
	if r.Message = rest; !tagged {
		return
	}
	r.Message = strings.TrimLeft(after, " ")
	program, pid, _ := strings.Cut(tag, "[")
	if r.Program = program; pid != "" {
		r.PID, _ = strconv.Atoi(strings.TrimSuffix(pid, "]"))
	}
}

var facility = regexp.MustCompile(`^(auth|authpriv|cron|daemon|ftp|kern|local\d|lpr|mail|news|syslog|user|uucp)$`)

// levelOf reads the "authpriv.info" that BusyBox and OpenWrt put before the program.
func levelOf(text string) string {
	name, level, dotted := strings.Cut(text, ".")
	if dotted && (level == "warn" || slices.Contains(severities, level)) && facility.MatchString(name) {
		return level
	}
	return ""
}

// readStructured reads RFC 5424's HOSTNAME APP-NAME PROCID MSGID STRUCTURED-DATA MSG.
func readStructured(r *artifact.Record, rest string) {
	var fields [4]string
	for i := range fields {
		if fields[i], rest, _ = strings.Cut(rest, " "); fields[i] == "-" {
			fields[i] = ""
		}
	}
	r.Host, r.Program = fields[0], fields[1]
	r.PID, _ = strconv.Atoi(fields[2])
	if fields[3] != "" {
		r.Extra = append(r.Extra, artifact.Field{Name: "message_id", Value: fields[3]})
	}
	end := 0
	for end < len(rest) && rest[end] == '[' {
		for ; end < len(rest) && rest[end] != ']'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(rest))
	}
	if end > 0 {
		r.Extra = append(r.Extra, artifact.Field{Name: "structured_data", Value: rest[:end]})
	} else {
		rest = strings.TrimPrefix(rest, "-")
	}
	r.Message = strings.TrimPrefix(strings.TrimLeft(rest[end:], " "), "\ufeff")
}

func word(text string) string {
	first, _ := cutWord(text)
	return first
}

func cutWord(text string) (first, rest string) {
	if i := strings.IndexByte(text, ' '); i >= 0 { //nolint:modernize // strings.Cut is slower, and every line comes here
		return text[:i], text[i+1:]
	}
	return text, ""
}
