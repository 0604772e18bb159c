package access

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// tornField marks a half-written line that runs into the next record. That record is counted as lost
// and not read: where a server leaves quotes unescaped, a client can send the very same bytes.
const tornField = "torn"

// beforeNextRecord cuts a line where another record's time and request follow its own time.
func beforeNextRecord(line string, timeEnd int) string {
	for at := timeEnd; ; {
		bracket := strings.IndexByte(line[at:], '[')
		if bracket < 0 {
			return line
		}
		bracket += at
		at = bracket + 1
		_, rest, isTime := scan.CutTime(line[at:], time.UTC)
		if !isTime || !strings.HasPrefix(rest, "] ") {
			continue
		}
		at = scan.Quote(line, len(line)-len(rest))
		if at < 0 {
			return line
		}
		if opensRequest(line, at) {
			return line[:bracket]
		}
	}
}

func opensRequest(line string, quote int) bool {
	request := line[quote+1:]
	return line[quote-1] == ' ' && (methodOf(request) != "" || strings.HasPrefix(request, "/"))
}

// hasTornLead reports whether what stands for the client or the user holds the start of two lines.
func hasTornLead(r *artifact.Record) bool {
	const longestIPv4 = len("255.255.255.255")
	runsOn := len(r.Source) > longestIPv4 && strings.Trim(r.Source, ".0123456789") == ""
	return runsOn || strings.Contains(r.User, " - ")
}
