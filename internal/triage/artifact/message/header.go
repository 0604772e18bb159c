package message

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
)

// ReadHeader splits what follows a syslog line's date into host, program, pid and message.
func ReadHeader(r *artifact.Record, s stamp.Stamp, rest string) {
	if s.Priority >= 0 {
		addExtra(r, "severity", Severity(s.Priority))
	}
	if s.Structured {
		readStructured(r, rest)
		return
	}
	host, after := cutWord(rest)
	tag, text := cutWord(after)
	if !isUsualHeader(host, tag) {
		readColumns(r, rest)
		return
	}
	r.Host, r.Message = host, strings.TrimLeft(text, " ")
	r.Program, r.PID = SplitTag(tag)
}

// isUsualHeader spares the two words of nearly every line the search for a template's columns.
func isUsualHeader(host, tag string) bool {
	if !strings.HasSuffix(tag, ":") || tag[0] == '<' || tag[0] == '[' || !isHostName(host) {
		return false
	}
	if strings.IndexByte(host, '.') >= 0 && isLevel(host) {
		return false
	}
	return strings.HasSuffix(tag, "]:") && isPlain(tag[:len(tag)-1]) || tag == "kernel:" || tag == "sudo:"
}

func isPlain(tag string) bool {
	for i := range len(tag) {
		if isDivider(tag[i]) || tag[i] == '<' {
			return false
		}
	}
	return true
}

// SplitTag reads "sshd[7]:".
func SplitTag(tag string) (program string, pid int) {
	tag = strings.TrimSuffix(tag, ":")
	open := strings.IndexByte(tag, '[')
	if open < 0 {
		return tag, 0
	}
	return tag[:open], max(0, number(strings.TrimSuffix(tag[open+1:], "]")))
}

// CutStamp is stamp.Cut, but also takes a line with one column before its date: a level, the sender, or the
// file's name as grep prints it.
func CutStamp(line string) (s stamp.Stamp, rest string, ok bool) {
	if s, rest, ok = stamp.Cut(line); ok {
		return s, rest, true
	}
	column, after := cutColumn(line)
	if name, _, glued := strings.Cut(column, ":"); glued && !isLevel(column) && !isAddress(column) {
		column, after = name, strings.TrimLeft(line[len(name)+1:], " ")
	}
	if column == "" {
		return s, "", false
	}
	if s, rest, ok = stamp.Cut(after); !ok {
		return s, "", false
	}
	var r artifact.Record
	ReadHeader(&r, s, rest)
	s.Custom = true
	return s, rest, IsSystemHeader(&r)
}

// IsSystemHeader tells a syslog header from the date and first words of any program's log.
func IsSystemHeader(r *artifact.Record) bool {
	return Known(r.Program) || r.Host != "" && r.Program != "" && r.PID != 0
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
