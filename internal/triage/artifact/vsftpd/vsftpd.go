// Package vsftpd reads the log that vsftpd writes in its own format.
package vsftpd

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// Parser gives no record an Action: rules would take an FTP login for a shell.
var Parser = &artifact.Parser{
	Name: "vsftpd", Topic: artifact.System, TimeIs: "Logged",
	Named: func(name string) bool { return name == "vsftpd.log" },
	Matches: func(head []byte) bool {
		return artifact.Mostly(head, func(line string) bool { return read(new(artifact.Record), line, time.UTC) })
	},
	Parse: func(in *artifact.Input) error {
		return in.Lines(func(line artifact.Line) bool {
			r := artifact.Record{Offset: line.Offset, Length: line.Length()}
			if !read(&r, line.Text, in.Clock.Zone) {
				in.Skip(line.Offset, "a line with no time or no client")
				return true
			}
			return in.Emit(&r)
		})
	},
}

// read takes: TIME [pid 3] [USER] OK UPLOAD: Client "ADDRESS", "PATH", 12 bytes, 0.5Kbyte/sec
func read(r *artifact.Record, line string, zone *time.Location) bool {
	at, rest, dated := scan.CutTime(line, zone)
	rest, tagged := strings.CutPrefix(rest, " [pid ")
	pid, message, _ := strings.Cut(rest, "] ")
	event, rest, found := strings.Cut(message, `: Client "`)
	if !dated || !tagged || !found {
		return false
	}
	r.Time, r.Program, r.PID, r.Message = at, "vsftpd", int(max(scan.Number(pid), 0)), message
	if end := strings.LastIndex(event, "] "); end > 0 && event[0] == '[' {
		r.User, event = event[1:end], event[end+2:]
	}
	client, rest, _ := strings.Cut(rest, `"`)
	r.Source = strings.TrimPrefix(client, "::ffff:")
	if result, operation, _ := strings.Cut(event, " "); result == "OK" || result == "FAIL" {
		event, r.Extra = operation, append(r.Extra, artifact.Field{Name: "succeeded", Value: result == "OK"})
	}
	r.Extra = append(r.Extra, artifact.Field{Name: "operation", Value: event})
	end := strings.LastIndexByte(rest, '"')
	if !strings.HasPrefix(rest, `, "`) || end < 3 || strings.HasPrefix(event, "FTP ") || event == "DEBUG" || event == "CONNECT" {
		return true
	}
	r.Name = rest[3:end]
	if size, _, ok := strings.Cut(strings.TrimPrefix(rest[end+1:], ", "), " bytes"); ok && event == "UPLOAD" {
		r.Sent = max(scan.Number(size), 0)
	} else if ok {
		r.Received = max(scan.Number(size), 0)
	}
	return true
}
