package access

import (
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

const maxJSONDepth = 3

// jsonLine takes the members of a line, at whatever depth they are.
type jsonLine struct {
	namedFields
	depth int
	zeek  bool
}

func readJSON(r *artifact.Record, text string, zone *time.Location) bool {
	line := jsonLine{namedFields: namedFields{r: r, zone: zone}}
	return scan.Members(text, line.read) && !line.zeek && line.finish()
}

func (l *jsonLine) read(name, raw string) {
	switch {
	case name == "id.orig_h":
		l.zeek = true
	case raw[0] != '{':
		if value := given(scan.Text(raw)); value != "" {
			l.set(name, value)
		}
	case name == "headers":
		scan.Members(raw, l.readHeader)
	case l.depth < maxJSONDepth && name != "resp_headers" && name != "tls" && name != "upstream":
		l.depth++
		scan.Members(raw, l.read)
		l.depth--
	}
}

func (l *jsonLine) readHeader(name, raw string) {
	if value := given(scan.Text(raw)); value != "" {
		l.setHeader(name, value)
	}
}
