package access

import (
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// ErrorParser reads the error logs of nginx and Apache. It goes by content alone, since databases
// have an error.log too.
var ErrorParser = &artifact.Parser{
	Name: "web_error_log", Topic: artifact.Web, TimeIs: "Logged",
	Matches: func(head []byte) bool {
		first, _, _ := strings.Cut(string(head), "\n")
		return isError(first) || artifact.Mostly(head, isError)
	},
	Parse: parseErrors,
}

// parseErrors keeps the lines that have no time. They are what the server's children wrote to stderr,
// such as the progress of a download that a web shell began.
func parseErrors(in *artifact.Input) error {
	var r artifact.Record
	var last time.Time
	return in.Lines(func(line artifact.Line) bool {
		r = artifact.Record{Offset: line.Offset, Length: line.Length(), Extra: r.Extra[:0]}
		switch {
		case readError(&r, line.Text, in.Clock.Zone):
			last = r.Time
		case last.IsZero():
			in.Skip(line.Offset, "a line with no time")
			return true
		default:
			r = artifact.Record{Offset: r.Offset, Length: r.Length, Time: last, TimeIs: "Logged at or after", Message: line.Text}
		}
		return in.Emit(&r)
	})
}

var levels = []string{"error", "warn", "notice", "info", "crit", "alert", "emerg", "debug", "trace"}

func isError(line string) bool { return readError(new(artifact.Record), line, time.UTC) }

func readError(r *artifact.Record, line string, zone *time.Location) bool {
	text, apache := strings.CutPrefix(line, "[")
	at, rest, ok := scan.CutTime(text, zone)
	if !ok {
		return false
	}
	level, rest, ok := cutBracketed(strings.TrimPrefix(rest, "]"))
	module := ""
	if before, after, found := strings.Cut(level, ":"); found {
		module, level = before, after
	}
	if !ok || !slices.Contains(levels, strings.TrimRight(level, "12345678")) {
		return false
	}
	r.Time = at
	addExtra(r, "severity", level)
	addExtra(r, "module", module)
	if apache {
		readApacheError(r, rest)
		return true
	}
	return readNginxError(r, rest)
}

func cutBracketed(text string) (inner, rest string, ok bool) {
	if inner, ok = strings.CutPrefix(text, " ["); !ok {
		return "", text, false
	}
	return strings.Cut(inner, "]")
}

func readApacheError(r *artifact.Record, rest string) {
	r.Program = "apache"
	if inner, after, ok := cutBracketed(rest); ok && strings.HasPrefix(inner, "pid ") {
		pid, _, _ := strings.Cut(inner[len("pid "):], ":")
		r.PID, rest = int(max(scan.Number(pid), 0)), after
	}
	r.Message = strings.TrimSpace(rest)
	if _, client, ok := strings.Cut(rest, "[client "); ok {
		client, _, _ = strings.Cut(client, "]")
		// Since 2.4, which also logs the pid, a port follows even an IPv6 address.
		if colon := strings.LastIndexByte(client, ':'); colon > 0 && r.PID != 0 {
			r.Source, _ = address(client[:colon])
			r.SourcePort = int(max(scan.Number(client[colon+1:]), 0))
		} else {
			r.Source, r.SourcePort = address(client)
		}
	}
	if _, uri, ok := strings.Cut(rest, `[uri "`); ok {
		r.URL, _, _ = strings.Cut(uri, `"]`)
	}
	_, r.Referrer, _ = strings.Cut(rest, ", referer: ")
}

// readNginxError reads "12#12: *3 text, client: ADDRESS, server: NAME, request: "...", host: "..."".
func readNginxError(r *artifact.Record, rest string) bool {
	process, message, _ := strings.Cut(strings.TrimPrefix(rest, " "), ": ")
	pid, _, threaded := strings.Cut(process, "#")
	r.Program, r.PID, r.Message = "nginx", int(scan.Number(pid)), message
	if _, context, ok := strings.Cut(message, ", client: "); ok {
		client, _, _ := strings.Cut(context, ",")
		r.Source, r.SourcePort = address(client)
		quoted := func(label string) string {
			_, value, _ := strings.Cut(context, label)
			value, _, _ = strings.Cut(value, `", `)
			return strings.TrimSuffix(value, `"`)
		}
		readRequest(r, quoted(`, request: "`))
		r.Name, r.DestinationPort = splitPort(quoted(`, host: "`))
		r.Referrer = quoted(`, referrer: "`)
	}
	return threaded && r.PID >= 0
}
