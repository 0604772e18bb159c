package syslog

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
)

// JSONParser reads system logs as rsyslog, syslog-ng, Fluent Bit, Vector and Filebeat write them: an object to a line.
var JSONParser = &artifact.Parser{
	Name: "syslog_json", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins | artifact.Commands,
	Except:   Parser.Except,
	Matches: func(head []byte) bool {
		ofSystem := false
		return artifact.Mostly(head, func(line string) bool {
			object, ok := readObject(line)
			ofSystem = ofSystem || ok && object.isOfSystem()
			return ok
		}) && ofSystem
	},
	Parse: parseJSON,
}

// The parts of a shipped message.
const (
	timePart = iota
	messagePart
	hostPart
	programPart
	pidPart
	containerPart
	parts
)

// partNames has the names that shippers give each part, in lower case, the best first.
var partNames = [parts][]string{
	timePart:      {"timereported", "isodate", "@timestamp", "timestamp", "time", "ts", "date", "datetime", "timegenerated"},
	messagePart:   {"message", "msg", "log", "short_message", "event.original", "rawmsg"},
	hostPart:      {"hostname", "_hostname", "host.hostname", "host.name", "host", "sysloghost", "logsource", "fromhost"},
	programPart:   {"programname", "program", "syslog_identifier", "ident", "appname", "app-name", "app_name", "process.name", "syslogtag", "syslog-tag", "tag", "_comm"},
	pidPart:       {"procid", "pid", "_pid", "process.pid", "syslog_pid"},
	containerPart: {"container_name", "container.name", "kubernetes.container_name", "container_id", "container.id"},
}

type choice struct{ part, rank int }

var choices = func() map[string]choice {
	all := map[string]choice{}
	for part, names := range partNames {
		for i, name := range names {
			all[name] = choice{part, len(names) - i}
		}
	}
	return all
}()

type object struct {
	values [parts]string
	ranks  [parts]int
}

// readObject reports whether a line is a whole object with a time and a message.
func readObject(line string) (o object, ok bool) {
	whole := scan.Members(strings.TrimPrefix(line, "@cee:"), func(name, value string) {
		if value[0] != '{' {
			o.offer(name, value)
		} else if slices.Contains([]string{"host", "process", "event", "container", "kubernetes"}, name) {
			scan.Members(value, func(inner, value string) { o.offer(name+"."+inner, value) })
		}
	})
	return o, whole && o.ranks[timePart] > 0 && o.ranks[messagePart] > 0
}

func (o *object) offer(name, value string) {
	c := choices[strings.ToLower(name)]
	if c.rank <= o.ranks[c.part] || value[0] == '{' {
		return
	}
	if text := scan.Text(value); c.part == messagePart || text != "" && text != "-" {
		o.values[c.part], o.ranks[c.part] = text, c.rank
	}
}

func (o *object) message() string { return strings.Trim(o.values[messagePart], " \r\n") }

// isOfSystem tells a system log from an application's, which also has times and messages.
func (o *object) isOfSystem() bool {
	program, _ := message.SplitTag(o.values[programPart])
	if _, _, audited := auditd.Cut(o.message()); audited || message.Known(program) || message.IsBareSSH(o.message()) {
		return true
	}
	var inner artifact.Record
	s, rest, dated := message.CutInnerStamp(o.message())
	message.ReadHeader(&inner, s, rest)
	return dated && message.IsSystemHeader(&inner)
}

func findJSONStamp(line string) (stamp.Stamp, string, bool) {
	o, _ := readObject(line)
	return stamp.Cut(o.values[timePart])
}

func parseJSON(in *artifact.Input) error {
	out, dates := message.NewStream(in), stamp.NewCalendar(in, findJSONStamp)
	defer out.Close()
	return in.Lines(func(line artifact.Line) bool {
		o, ok := readObject(line.Text)
		var at time.Time
		if ok {
			at, ok = timeOf(o.values[timePart], dates, in.Clock)
		}
		if !ok {
			in.Skip(line.Offset, "a line that is not a whole object with a time and a message")
			return true
		}
		e := out.Next()
		e.Offset, e.Length, e.Time = line.Offset, line.Length(), at
		e.Host, e.Message, e.Container = o.values[hostPart], o.message(), o.values[containerPart]
		e.Program, e.PID = message.SplitTag(o.values[programPart])
		if pid, err := strconv.Atoi(o.values[pidPart]); err == nil {
			e.PID = pid
		}
		out.Put(e)
		return true
	})
}

func timeOf(text string, dates *stamp.Calendar, clock artifact.Clock) (time.Time, bool) {
	if s, _, ok := stamp.Cut(text); ok {
		return dates.Time(s), true
	}
	return scan.Time(text, clock.Zone)
}
