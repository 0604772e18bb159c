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
	if !readUsualHeader(r, rest) {
		readColumns(r, rest)
	}
}

// readUsualHeader reads "web1 sshd[7]: " in one pass, which spares nearly every line the search for a template's columns.
func readUsualHeader(r *artifact.Record, text string) bool {
	hostEnd, dotted := endOfName(text, 0)
	if hostEnd == 0 || hostEnd == len(text) || text[hostEnd] != ' ' || text[0] == '-' || dotted && isBusyBoxLevel(text[:hostEnd]) {
		return false
	}
	end, dotted := endOfName(text, hostEnd+1)
	program, pid := text[hostEnd+1:end], 0
	if end < len(text) && text[end] == '[' {
		const maxPID = 1 << 26
		for end++; end < len(text) && isDigit(text[end]) && pid < maxPID; end++ {
			pid = pid*10 + int(text[end]-'0')
		}
		if end == len(text) || text[end] != ']' {
			return false
		}
		end++
	} else if dotted || program == "error" { // a level, or the start of a message of sshd's
		return false
	}
	if program == "" || end+1 >= len(text) || text[end] != ':' || text[end+1] != ' ' {
		return false
	}
	for end++; end < len(text) && text[end] == ' '; {
		end++
	}
	r.Host, r.Program, r.PID, r.Message = text[:hostEnd], program, pid, text[end:]
	return true
}

// inName has the characters of the usual hosts' and programs' names.
var inName = func() (set [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_/" {
		set[c] = true
	}
	return set
}()

func endOfName(text string, start int) (end int, dotted bool) {
	for end = start; end < len(text); end++ {
		if c := text[end]; !inName[c] {
			if c != '.' {
				break
			}
			dotted = true
		}
	}
	return end, dotted
}

// SplitTag reads "sshd[7]:".
func SplitTag(tag string) (program string, pid int) {
	program, digits, _ := strings.Cut(strings.TrimSuffix(tag, ":"), "[")
	return program, max(0, number(strings.TrimSuffix(digits, "]")))
}

// CutStamp is stamp.Cut, but also takes a line with one column before its date: a level, the sender, or the
// file's name as grep prints it. If a paste changed the line's spaces, the rest has plain ones.
func CutStamp(line string) (s stamp.Stamp, rest string, ok bool) {
	line = withPlainSpaces(line)
	if s, rest, ok = cutSpacedStamp(line); ok {
		return s, rest, true
	}
	column, after := cutColumn(line)
	if name, _, glued := strings.Cut(column, ":"); glued && !isLevel(column) && !isAddress(column) {
		column, after = name, strings.TrimLeft(line[len(name)+1:], " ")
	}
	if column == "" {
		return s, "", false
	}
	if s, rest, ok = cutSpacedStamp(after); !ok {
		return s, "", false
	}
	var r artifact.Record
	ReadHeader(&r, s, rest)
	s.Custom = true
	return s, rest, IsSystemHeader(&r)
}

func cutSpacedStamp(text string) (s stamp.Stamp, rest string, ok bool) {
	if s, rest, ok = stamp.Cut(text); ok || !hasWideGaps(text) {
		return s, rest, ok
	}
	return stamp.Cut(singleSpaced(text))
}

// IsSystemHeader tells a syslog header from the date and first words of any program's log.
func IsSystemHeader(r *artifact.Record) bool {
	return Known(r.Program) || r.Host != "" && r.Program != "" && r.PID != 0
}

// readStructured reads RFC 5424's HOSTNAME APP-NAME PROCID MSGID STRUCTURED-DATA MSG.
func readStructured(r *artifact.Record, rest string) {
	var fields [4]string
	for i := range fields {
		end := strings.IndexAny(rest, " \t")
		if end < 0 {
			end = len(rest)
		}
		fields[i], rest = rest[:end], strings.TrimLeft(rest[end:], " \t")
		if fields[i] == "-" {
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
	r.Message = strings.TrimPrefix(strings.TrimLeft(rest[end:], " \t"), "\ufeff")
}
