package journal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
)

// maxFields is journald's own limit for an entry.
const maxFields = 1024

// entries makes records of the journal's entries, whichever form they were stored in.
type entries struct {
	*message.Stream
	// boot is the id of the last entry's boot. showsBoots is unset for a user's journal, which resumes when they log in.
	boot       string
	showsBoots bool
	others     []*field
}

func newEntries(in *artifact.Input) *entries {
	return &entries{Stream: message.NewStream(in), showsBoots: !strings.HasPrefix(in.File.Name(), "user-")}
}

func isPlausible(micros uint64) bool { return micros > 0 && micros < 1<<55 }

// sender is what the fields say of where a message came from. All but claimedPID and container are journald's own word.
type sender struct {
	command, pid, claimedPID, uid, transport string
	container                                string
	auditID, sentAt                          string
}

// next returns the entry of some fields, which the caller places and puts.
func (j *entries) next(fields []*field, micros uint64, boot string) *message.Entry {
	e := j.Next()
	e.Time = time.UnixMicro(int64(micros)).UTC()
	var from sender
	j.others = j.others[:0]
	for _, f := range fields {
		switch {
		case f.name == "MESSAGE" && e.Message == "":
			e.Message = f.value
		case f.name == "SYSLOG_IDENTIFIER" && e.Program == "":
			e.Program = f.value
		case f.name == "_HOSTNAME":
			e.Host = f.value
		case f.name == "_PID":
			from.pid = f.value
		default:
			from.note(f)
			j.others = append(j.others, f)
		}
	}
	e.Program = cmp.Or(e.Program, from.command)
	if pid := cmp.Or(from.pid, from.claimedPID); pid != "" {
		e.PID, _ = strconv.Atoi(pid)
	}
	e.Text = strings.TrimRight(e.Message, "\r\n")
	e.Container, e.Unprivileged, e.AuditStamp = from.container, from.isUnprivileged(), from.auditStamp()
	if boot != j.boot && j.boot != "" && j.showsBoots {
		e.Otherwise = artifact.Boot
	}
	j.boot = boot
	j.addFields(e)
	return e
}

// addFields puts journald's own fields first, so that a sender's UID cannot pass for _UID.
func (j *entries) addFields(e *message.Entry) {
	for _, trusted := range []bool{true, false} {
		for _, f := range j.others {
			if (f.name[0] == '_') == trusted {
				e.Fields = append(e.Fields, f.extra)
			}
		}
	}
}

func (s *sender) note(f *field) {
	switch f.name {
	case "_COMM":
		s.command = f.value
	case "SYSLOG_PID":
		s.claimedPID = f.value
	case "_UID":
		s.uid = f.value
	case "_TRANSPORT":
		s.transport = f.value
	case "CONTAINER_NAME":
		s.container = f.value
	case "_AUDIT_ID":
		s.auditID = f.value
	case "_SOURCE_REALTIME_TIMESTAMP":
		s.sentAt = f.value
	}
}

// isUnprivileged is true of a message such as logger -t sshd sends. An audit record's uid is that of its subject.
func (s *sender) isUnprivileged() bool {
	if s.uid == "" || s.uid == "0" || s.transport == "audit" {
		return false
	}
	switch s.command {
	case "sshd", "sshd-session", "sshd-auth", "dropbear", "login", "conmon", "dockerd", "rsyslogd", "syslog-ng":
		return false
	}
	return true
}

func (s *sender) auditStamp() string {
	if s.auditID == "" {
		return ""
	}
	micros, err := strconv.ParseInt(s.sentAt, 10, 64)
	if err != nil {
		return s.auditID
	}
	return fmt.Sprintf("%d.%03d:%s", micros/1e6, micros%1e6/1e3, s.auditID)
}

// exported gathers an entry of one of journalctl's forms, which have its time and boot among the fields.
type exported struct {
	fields      []*field
	micros      uint64
	boot        string
	offset, end int64
}

func (x *exported) add(name, value string) {
	switch {
	case name == "__REALTIME_TIMESTAMP":
		x.micros, _ = strconv.ParseUint(value, 10, 64)
	case name == "" || strings.HasPrefix(name, "__") || len(x.fields) == maxFields:
	case name == "_BOOT_ID":
		x.boot = value
		fallthrough
	default:
		x.fields = append(x.fields, newField(name, value))
	}
}

// put hands over a gathered entry, and empties it.
func (j *entries) put(in *artifact.Input, x *exported) {
	if isPlausible(x.micros) {
		e := j.next(x.fields, x.micros, x.boot)
		e.Offset, e.Length = x.offset, x.end-x.offset
		j.Put(e)
	} else {
		in.Skip(x.offset, "an entry with no time")
	}
	*x = exported{fields: x.fields[:0]}
}
