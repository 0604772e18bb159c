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
	if id.Stamp == "" {
		event = s.calls.eventOf(key, line)
	}
	if event == nil {
		event = s.startEvent(e, key, line)
	}
	line.Apart = &auditd.Place{Offset: e.Offset, Length: e.Length, Rendered: e.Rendered}
	event.Lines = append(event.Lines, line)
	if line.Kind == "EXECVE" && !event.hasArguments {
		event.carrier, event.hasArguments = e, true
	}
	return true
}

func (s *Stream) startEvent(e *Entry, key auditKey, first auditd.Line) *auditEvent {
	event := &auditEvent{key: key, carrier: e, Event: auditd.Event{ID: key.ID, Time: e.Time}}
	e.event, e.patience, e.settle = event, auditPatience, settleAudit
	if key.Stamp != "" {
		event.ReadStamp()
		s.events[key] = event
	} else if first.Kind == "SYSCALL" || first.FollowsCall() {
		s.calls.add(event, first)
	}
	return event
}

// settleAudit is called for an event's first entry, so the others are still waiting behind it.
func settleAudit(s *Stream, first *Entry) {
	event := first.event
	delete(s.events, event.key)
	s.calls.remove(event)
	if s.audit == nil {
		s.audit = auditd.NewInterpreter(s.in.File.Host)
	}
	event.carrier.Original = &event.Event
	if meaning := s.audit.Record(&event.Event); meaning.Action != "" || len(event.Lines) > 1 {
		event.carrier.adopt(meaning)
		// journald's fields repeat the line's, and its uid would pass for that of a new account.
		event.carrier.Fields = event.carrier.Fields[:0]
	}
}
