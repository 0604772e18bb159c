package packages

import (
	"bytes"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// StatusParser reads dpkg's status file. It goes by content alone, since much else is named status.
var StatusParser = &artifact.Parser{
	Name: "dpkg_status", Topic: artifact.System,
	Provides: artifact.HostFiles,
	Matches: func(head []byte) bool {
		return bytes.Contains(head[:min(len(head), 256)], []byte("Package: ")) && bytes.Contains(head, []byte("\nStatus: ")) && bytes.Contains(head, []byte("\nArchitecture: "))
	},
	Parse: func(in *artifact.Input) error {
		return readStatus(in, func(string, artifact.Line) {}, func(s stanza) bool {
			return in.Emit(&artifact.Record{
				Offset: s.offset, Length: s.end - s.offset, Name: s.name, Message: s.name + " " + s.version + ": " + s.status,
				Extra: []artifact.Field{{Name: "version", Value: s.version}, {Name: "architecture", Value: s.architecture}, {Name: "status", Value: s.status}},
			})
		})
	},
}

type stanza struct {
	name, version, architecture, status string
	offset, end                         int64
}

// readStatus relies on dpkg's writing Package first in each stanza.
func readStatus(in *artifact.Input, conffile func(name string, line artifact.Line), each func(stanza) bool) error {
	var s stanza
	var field, value string
	err := in.Lines(func(line artifact.Line) bool {
		if line.Text[0] == ' ' || line.Text[0] == '\t' {
			if s.end = line.End(); field == "Conffiles" {
				conffile(s.name, line)
			}
			return true
		}
		var ok bool
		if field, value, ok = strings.Cut(line.Text, ":"); !ok || s.name == "" && field != "Package" {
			in.Skip(line.Offset, "a line that is no field of a package")
			return true
		}
		switch value = strings.TrimSpace(value); field {
		case "Package":
			if s.name != "" && !each(s) {
				return false
			}
			s = stanza{name: value, offset: line.Offset}
		case "Version":
			s.version = value
		case "Architecture":
			s.architecture = value
		case "Status":
			s.status = value
		}
		s.end = line.End()
		return true
	})
	if s.name != "" {
		each(s)
	}
	return err
}
