// Package zeek reads Zeek's logs, of any type, as tab-separated values or as JSON.
package zeek

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

var knownName = regexp.MustCompile(`^(conn|dns|http|ssl|files|ftp|ssh|x509|weird|notice|smtp|dhcp)([._][\d:_-]+)?\.(log|json)$`)

// Parser gives one record for each row.
var Parser = &artifact.Parser{
	Name: "zeek", Topic: artifact.Network, TimeIs: "Seen on the network",
	Provides: artifact.Connections,
	Named: func(name string) bool {
		// Other programs write an ssh.log or an http.log too.
		return knownName.MatchString(name) && (strings.HasPrefix(name, "conn") || strings.HasSuffix(name, ".json") || strings.ContainsAny(name, ":_"))
	},
	Matches: matches,
	Parse:   parse,
}

func matches(head []byte) bool {
	head = bytes.TrimPrefix(head, []byte("\ufeff"))
	for i, line := range bytes.SplitN(head, []byte("\n"), 12) {
		if i < 11 && (bytes.HasPrefix(line, []byte(`#separator `)) || bytes.HasPrefix(line, []byte("#fields\tts\t"))) {
			return true
		}
	}
	return artifact.Mostly(head, isJSONRow)
}

func parse(in *artifact.Input) error {
	var (
		r       row
		table   = newTable()
		objects = objects{columns: map[string]*column{}}
		named   string
	)
	if parts := knownName.FindStringSubmatch(strings.TrimSuffix(strings.ToLower(in.File.Name()), ".gz")); parts != nil {
		named = parts[1]
	}
	return in.Lines(func(line artifact.Line) bool {
		if line.Text[0] == '#' {
			table.readHeader(line.Text)
			return true
		}
		r.reset(line)
		var problem string
		if line.Text[0] == '{' {
			problem = objects.read(&r, line.Text)
		} else {
			problem = table.read(&r, line.Text)
		}
		if problem != "" {
			in.Skip(line.Offset, problem)
			return true
		}
		r.understand(named, line.Text)
		// Quoted as it stands, a password in a column of its own could not be masked.
		if password, ok := r.Field("password").(string); ok && password != "" && line.Text[0] != '{' {
			r.Rendered = r.Message + " password=" + strconv.Quote(password)
		}
		return in.Emit(&r.Record)
	})
}
