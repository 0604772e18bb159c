// Package access reads web servers' access logs and error logs.
package access

import (
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// Parser reads access logs. The layout is told line by line, since sites may share a file.
var Parser = &artifact.Parser{
	Name: "access_log", Topic: artifact.Web, TimeIs: "Requested",
	Provides: artifact.Requests,
	Named: func(name string) bool {
		ofTomcat := strings.HasPrefix(name, "localhost_access_log")
		return strings.HasSuffix(name, "access.log") || strings.HasSuffix(name, "access_log") || name == "ssl_request_log" || ofTomcat
	},
	Matches: func(head []byte) bool {
		return isW3C(head) || artifact.Mostly(head, func(line string) bool { return Read(new(artifact.Record), line, time.UTC) })
	},
	Parse: parseRequests,
}

func parseRequests(in *artifact.Input) error {
	var r artifact.Record
	var columns w3cColumns
	return in.Lines(func(line artifact.Line) bool {
		if earlier := columns; line.Text[0] == '#' && columns.readDirective(line.Text) {
			if in.Records > 0 && !slices.Equal(earlier, columns) {
				in.ByLines = false // a part would be read by the first header
			}
			return true
		}
		r = artifact.Record{Offset: line.Offset, Length: line.Length(), Extra: r.Extra[:0]}
		var ok bool
		if columns != nil {
			ok = columns.read(&r, line.Text)
		} else {
			ok = Read(&r, line.Text, in.Clock.Zone)
		}
		if r.Field(tornField) != nil {
			in.Skip(line.Offset, "a half-written line that runs into the next record")
		} else if !ok {
			in.Skip(line.Offset, "a line with no time or no request")
		}
		return !ok || in.Emit(&r)
	})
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
