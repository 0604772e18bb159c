package message

import (
	"cmp"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
	"github.com/postmortem/postmortem/internal/triage/artifact/utmp"
)

// unwrap reads a message that is itself a log line, and reports whether it was. Others choose parts of many
// messages, so this is done once, only at the very start, and not for a program that has a wording of its own.
func (s *Stream) unwrap(e *Entry, outer role) bool {
	if outer == unknown && e.Container == "" && isContainerTag(e.Program) {
		e.Container = e.Program
	}
	ownWording := outer != unknown && e.Container == ""
	return (mayStartWithStamp(e.Text) || !ownWording && mayHoldUndated(e)) && s.readInner(e, ownWording)
}

func (s *Stream) readInner(e *Entry, ownWording bool) bool {
	var inner artifact.Record
	date, rest, dated := CutInnerStamp(e.Text)
	switch {
	case dated:
		ReadHeader(&inner, date, rest)
		readDropbear(&inner, e.Text, rest)
		if !isWorthUnwrapping(&inner) || ownWording && inner.Program != e.Program {
			return false
		}
	case ownWording || !mayHoldUndated(e) || !readUndated(&inner, e):
		return false
	}
	if !s.mayRelay(e) {
		return false
	}
	if dated {
		e.Time = s.timeOf(date, e)
	}
	if e.Host != "" && inner.Host != "" && inner.Host != e.Host {
		addExtra(&e.Record, "relay", e.Host)
	}
	e.Host, e.Program, e.PID = cmp.Or(inner.Host, e.Host), inner.Program, inner.PID
	if e.Message == e.Text {
		e.Message = inner.Message
	}
	e.Text = inner.Message
	return true
}

func isWorthUnwrapping(inner *artifact.Record) bool {
	return IsSystemHeader(inner) || roleOf(inner.Program) == webServer
}

// mayHoldUndated reports whether an envelope is one that is meant to hold other programs' lines.
func mayHoldUndated(e *Entry) bool {
	// A template may end the host's name or a level with a colon, which makes it look like a tag.
	mayBeColumn := e.PID == 0 && strings.HasSuffix(word(e.Text), "]:")
	return mayBeColumn || e.Container != "" || e.Program == "" || strings.Contains(e.Program, "ssh")
}

// readUndated takes a tag, or sshd's words alone.
func readUndated(inner *artifact.Record, e *Entry) bool {
	text := withoutLevel(e.Text)
	if column, rest := cutColumn(text); isQualifiedLevel(column) {
		text = rest
	}
	var tagged bool
	inner.Program, inner.PID, inner.Message, tagged = cutTag(text, false)
	return tagged && Known(inner.Program)
}

// mayRelay is false for what a person sent. Without a tag of its own, logger gives the user's name.
func (s *Stream) mayRelay(e *Entry) bool {
	if e.Unprivileged || logsForPeople(e.Program) {
		return false
	}
	if e.Program == "" || e.Container != "" {
		return true
	}
	if s.people == nil {
		s.people = utmp.AccountsOf(s.in.File.Host).People
	}
	return !s.people[e.Program] && e.Program != "www-data"
}

// logsForPeople is true of logger, and of the shells that are set to log each command.
func logsForPeople(program string) bool {
	switch strings.TrimPrefix(program, "-") {
	case "logger", "bash", "sh", "zsh", "history":
		return true
	}
	return false
}

// isContainerTag knows the tags of Docker's syslog and journald drivers, which end in the container's short id.
func isContainerTag(tag string) bool {
	const shortID = 12
	id := tag[strings.LastIndexByte(tag, '/')+1:]
	return len(id) == shortID && strings.Trim(id, "0123456789abcdef") == "" || strings.HasPrefix(tag, "docker/")
}

// mayStartWithStamp is a quick look for the first colon of a time of day.
func mayStartWithStamp(text string) bool {
	const reach = 40
	at := strings.IndexByte(text[:min(len(text), reach)], ':')
	return at >= len("Jan 2 15") && at+3 < len(text) && isDigit(text[at-1]) && text[at+3] == ':'
}

func startsWithStamp(text string) bool {
	_, _, ok := CutInnerStamp(text)
	return ok
}

// CutInnerStamp reads the date that a message starts with. It also takes RFC 5424 whose priority
// a relay has consumed, and the "[pid] date" of dropbear -E.
func CutInnerStamp(text string) (s stamp.Stamp, rest string, ok bool) {
	if !mayStartWithStamp(text) {
		return s, "", false
	}
	if _, after, found := cutDropbearPID(text); found {
		return stamp.Cut(after)
	}
	after, structured := strings.CutPrefix(text, "1 ")
	s, rest, ok = stamp.Cut(after)
	s.Structured = s.Structured || structured
	return s, rest, ok
}

func cutDropbearPID(text string) (pid int, rest string, ok bool) {
	if !strings.HasPrefix(text, "[") {
		return 0, "", false
	}
	first, rest := cutWord(text)
	pid = number(strings.Trim(first, "[]"))
	return pid, rest, pid > 0 && strings.HasSuffix(first, "]")
}

// readDropbear corrects the header of a line of dropbear -E, which has no host or tag.
func readDropbear(inner *artifact.Record, line, message string) {
	pid, _, ok := cutDropbearPID(line)
	if !ok {
		return
	}
	var meaning artifact.Record
	if matchRare(&meaning, message, rareMessages["dropbear"]); meaning.Action != "" {
		*inner = artifact.Record{Program: "dropbear", PID: pid, Message: message}
	}
}

// timeOf prefers a line's own time to its envelope's, which is later if the line was held up. A time
// that differs by whole half-hours is more likely the same one in another zone.
func (s *Stream) timeOf(inner stamp.Stamp, e *Entry) time.Time {
	if e.Time.IsZero() {
		return inner.Near(s.in.File.Modified, s.in.Clock)
	}
	own := inner.Near(e.Time, s.in.Clock)
	apart := e.Time.Sub(own).Abs()
	inAnotherZone := apart < 15*time.Hour && (apart-apart.Round(30*time.Minute)).Abs() < 2*time.Second
	if e.Container != "" || inAnotherZone && !inner.Zoned() {
		return e.Time
	}
	return own
}
