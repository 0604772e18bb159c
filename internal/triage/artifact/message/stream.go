// Package message gives meaning to the messages of system logs, whichever envelope they came in: a syslog
// line, a journal entry, a container's log or a shipper's JSON.
package message

import (
	"strconv"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
	"github.com/postmortem/postmortem/internal/triage/artifact/sysmon"
)

// An entry waits for the later ones that complete it until this many, or this many bytes, are waiting too.
const maxWaiting, maxWaitingBytes = 4096, 16 << 20

// ContainerField is the Extra of a record that a container wrote. It names the container.
const ContainerField = "container"

// Entry is a message and what its envelope says of it. The parser sets the record's place, Time, Host, Program, PID and Message.
type Entry struct {
	artifact.Record
	// Text is what is to be understood, if that is not the Message.
	Text string
	// Fields follow the Extras that the message gives. A name that is taken gets a number.
	Fields []artifact.Field
	// Container names the one that wrote it, if any.
	Container string
	// Unprivileged is set if the envelope proves that an ordinary user's program sent it.
	Unprivileged bool
	// AuditStamp is the seconds.millis:serial of an audit record whose message lacks it.
	AuditStamp string
	// Otherwise is the Action if the message has none.
	Otherwise artifact.Action

	// logged is the envelope's time. The entry waits for others until patience has passed since.
	logged   time.Time
	patience time.Duration
	// settle, if set, is called when the wait is over.
	settle func(*Stream, *Entry)
	size   int

	// named is set for a failure whose Source is a name. Another line may give its address.
	named   bool
	address string

	attempt   attempt
	sudoParts []string
	event     *auditEvent
}

// Stream understands the entries of one file, and emits their records in the same order.
type Stream struct {
	in *artifact.Input
	// queue starts at head. Spare has the entries that can be used again.
	queue, spare []*Entry
	head, size   int

	attempts attempts
	sudos    []*Entry
	events   map[auditKey]*auditEvent
	calls    calls
	audit    *auditd.Interpreter
	sysmon   *sysmon.Reader
	people   map[string]bool
	request  artifact.Record

	lastProgram string
	lastRole    role
}

// NewStream returns a stream, which must be closed.
func NewStream(in *artifact.Input) *Stream {
	return &Stream{in: in, events: map[auditKey]*auditEvent{}}
}

// Next returns an empty entry to fill in and Put.
func (s *Stream) Next() *Entry {
	last := len(s.spare) - 1
	if last < 0 {
		return &Entry{}
	}
	e := s.spare[last]
	s.spare = s.spare[:last]
	extra, fields := e.Extra[:0], e.Fields[:0]
	*e = Entry{}
	e.Extra, e.Fields = extra, fields
	return e
}

// Put takes over an entry.
func (s *Stream) Put(e *Entry) {
	if e.Text == "" {
		e.Text = e.Message
	}
	e.logged = e.Time
	s.release(e.logged)
	if absorbed := s.understand(e); absorbed {
		s.spare = append(s.spare, e)
		return
	}
	if s.head == len(s.queue) && e.patience == 0 {
		s.emit(e)
		return
	}
	e.size = max(int(e.Length), len(e.Message)) + len(e.Rendered)
	for _, field := range e.Fields {
		text, _ := field.Value.(string)
		e.size += len(text)
	}
	s.size += e.size
	s.queue = append(s.queue, e)
}

// Close emits what is still waiting.
func (s *Stream) Close() {
	for s.head < len(s.queue) {
		s.emitOldest()
	}
}

func (s *Stream) release(now time.Time) {
	for s.head < len(s.queue) && (s.full() || !s.queue[s.head].waitsAt(now)) {
		s.emitOldest()
	}
}

func (s *Stream) full() bool { return len(s.queue)-s.head >= maxWaiting || s.size > maxWaitingBytes }

func (e *Entry) waitsAt(now time.Time) bool {
	return e.patience > 0 && time.Duration(max(now.Unix()-e.logged.Unix(), e.logged.Unix()-now.Unix())) <= e.patience/time.Second
}

func (s *Stream) emitOldest() {
	e := s.queue[s.head]
	s.head++
	if s.head == len(s.queue) || s.head == maxWaiting {
		s.queue = s.queue[:copy(s.queue, s.queue[s.head:])]
		s.head = 0
	}
	s.size -= e.size
	if e.settle != nil {
		e.settle(s, e)
	}
	s.emit(e)
}

func (s *Stream) emit(e *Entry) {
	if e.Action == "" {
		e.Action = e.Otherwise
	}
	if e.Container != "" {
		addExtra(&e.Record, ContainerField, e.Container)
	}
	for _, field := range e.Fields {
		if e.Field(field.Name) != nil || field.Name == ContainerField {
			field.Name += "#" + strconv.Itoa(len(e.Extra))
		}
		e.Extra = append(e.Extra, field)
	}
	s.in.Emit(&e.Record)
	if e.size > artifact.HeadSize {
		return // a spare entry would keep its text alive
	}
	s.spare = append(s.spare, e)
}

// adopt takes what another reader made of the entry's message, and keeps what the envelope said.
func (e *Entry) adopt(meaning *artifact.Record) {
	outer := e.Record
	e.Record = *meaning
	e.Offset, e.Length, e.Rendered, e.Count = outer.Offset, outer.Length, outer.Rendered, outer.Count
	e.Extra = append(outer.Extra, meaning.Extra...) //nolint:gocritic // the outer record is done with
	if e.Host == "" {
		e.Host = outer.Host
	}
	if e.Program == "" {
		e.Program, e.PID = outer.Program, outer.PID
	}
}

func addExtra(r *artifact.Record, name, value string) {
	r.Extra = append(r.Extra, artifact.Field{Name: name, Value: value})
}
