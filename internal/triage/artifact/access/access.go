// Package access reads web servers' access logs and error logs.
package access

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// Parser reads access logs. The layout is told line by line, since sites may share a file.
var Parser = &artifact.Parser{
	Name: "access_log", Topic: artifact.Web, TimeIs: "Requested",
	Provides: artifact.Requests,
	Named: func(name string) bool {
		return strings.HasSuffix(name, "access.log") || strings.HasSuffix(name, "access_log") || name == "ssl_request_log"
	},
	Matches: func(head []byte) bool {
		return artifact.Mostly(head, func(line string) bool { return Read(new(artifact.Record), line, time.UTC) })
	},
	Parse: func(in *artifact.Input) error { return parseLines(in, Read, "a line with no time or no request") },
}

// Read fills in an empty record from a line of an access log, whose times are in the given zone unless
// they name one. If the line is something else, it returns false and the record is of no use.
func Read(r *artifact.Record, line string, zone *time.Location) bool {
	r.Action = artifact.Request
	if strings.HasPrefix(line, "{") {
		return readJSON(r, line, zone)
	}
	return readText(r, line, zone)
}

func parseLines(in *artifact.Input, read func(*artifact.Record, string, *time.Location) bool, otherwise string) error {
	var r artifact.Record
	return in.Lines(func(line artifact.Line) bool {
		r = artifact.Record{Offset: line.Offset, Length: int64(len(line.Text)), Extra: r.Extra[:0]}
		if !read(&r, line.Text, in.Clock.Zone) {
			in.Skip(line.Offset, otherwise)
			return true
		}
		return in.Emit(&r)
	})
}

func addExtra(r *artifact.Record, name, value string) {
	if value != "" {
		r.Extra = append(r.Extra, artifact.Field{Name: name, Value: value})
	}
}

// given is empty for the dash that stands for no value.
func given(value string) string {
	if value == "-" {
		return ""
	}
	return value
}
