package message

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
)

// The lines of one audit event reach a log within this of each other.
const auditPatience = 5 * time.Second

// auditKey has the program, since the kernel and journald may both pass on the same event.
type auditKey struct {
	auditd.ID
	host, program string
}

type auditEvent struct {
	auditd.Event
	key auditKey
	// carrier is the entry that gets the event's meaning: the one that says most, since findings cite it.
	carrier      *Entry
	hasArguments bool
}

// withoutKernelPrefix drops the uptime and the "audit: " before a record that the kernel printed itself.
func withoutKernelPrefix(text string) string {
	if strings.HasPrefix(text, "[") {
		_, text, _ = strings.Cut(text, "] ")
	}
	return strings.TrimPrefix(text, "audit: ")
}

// understandAudit adds a line to its event, and reports whether it is an audit record.
func (s *Stream) understandAudit(e *Entry, text string) bool {
	id, line, ok := auditd.Cut(text)
	if !ok && e.Program == "audit" {
		id = auditd.ID{Stamp: e.AuditStamp}
		line, ok = auditd.CutBare(text)
	}
	if !ok || e.Unprivileged {
		return false
	}
	key := auditKey{id, e.Host, e.Program}
	event := s.events[key]
	// journalctl's text has no stamps, so there an event is a SYSCALL line and those that follow it.
	if unstamped := id.Stamp == ""; event == nil || unstamped && !line.FollowsCall() {
		event = &auditEvent{key: key, carrier: e, Event: auditd.Event{ID: id, Time: e.Time}}
		event.ReadStamp()
		e.event, e.patience, e.settle = event, auditPatience, settleAudit
		if !unstamped || line.Kind == "SYSCALL" || line.FollowsCall() {
			s.events[key] = event
		}
	}
	event.Lines = append(event.Lines, line)
	if line.Kind == "EXECVE" && !event.hasArguments {
		event.carrier, event.hasArguments = e, true
	}
	if id.Stamp == "" && line.Kind == "PROCTITLE" {
		delete(s.events, key)
	}
	return true
}

// settleAudit is called for an event's first entry, so the others are still waiting behind it.
func settleAudit(s *Stream, first *Entry) {
	event := first.event
	if s.events[event.key] == event {
		delete(s.events, event.key)
	}
	if s.audit == nil {
		s.audit = auditd.NewInterpreter(s.in.File.Host)
	}
	if meaning := s.audit.Record(&event.Event); meaning.Action != "" || len(event.Lines) > 1 {
		event.carrier.adopt(meaning)
		// journald's fields repeat the line's, and its uid would pass for that of a new account.
		event.carrier.Fields = event.carrier.Fields[:0]
	}
}
