package facts

import (
	"cmp"
	"hash/maphash"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// witness is one account of the logins on a host, or in its containers. Those of one place tell of the same logins.
type witness struct {
	log         string
	inContainer bool
}

// carriedAudit is the log of the audit records in a journal or a syslog file.
const carriedAudit = "carried_audit"

// witnessOf keeps audit records apart from the messages of the log that carries them.
func witnessOf(r *artifact.Record) witness {
	w := witness{log: r.Parser, inContainer: r.Field(message.ContainerField) != nil}
	if r.Parser != auditd.Parser.Name && r.Parser != auditd.LaurelParser.Name && auditd.IsEvent(r) {
		w.log = carriedAudit
	}
	return w
}

// audited remembers the audit events that were kept, since the journal and syslog may have them too.
type audited struct {
	seed maphash.Seed
	seen map[uint64]keptEvent
}

type keptEvent struct {
	file   *evidence.File
	serial int64
	at     time.Time
}

const (
	maxKeptEvents = 400_000
	// A log that drops an event's own time stamps it within this.
	auditLag = 5 * time.Second
)

func newAudited() audited { return audited{maphash.MakeSeed(), map[uint64]keptEvent{}} }

// isCopy reports whether a record is an audit event that has been kept already.
func (a *audited) isCopy(r *artifact.Record) bool {
	if !auditd.IsEvent(r) {
		return false
	}
	type event struct {
		action artifact.Action
		what   string
		pid    int
		period int64
	}
	serial, _ := r.Field("serial").(int64)
	keyAt := func(at time.Time) uint64 {
		return maphash.Comparable(a.seed, event{r.Action, cmp.Or(r.Command, r.Name), r.PID, at.Unix() / 60})
	}
	for _, at := range [...]time.Time{r.Time.Add(-auditLag), r.Time.Add(auditLag)} {
		if earlier, found := a.seen[keyAt(at)]; found && earlier.isOf(r, serial) {
			return true
		}
	}
	if len(a.seen) < maxKeptEvents {
		a.seen[keyAt(r.Time)] = keptEvent{r.File, serial, r.Time}
	}
	return false
}

func (s keptEvent) isOf(r *artifact.Record, serial int64) bool {
	if s.serial != 0 && serial != 0 {
		return s.serial == serial && s.at.Sub(r.Time).Abs() <= auditLag
	}
	return (s.file != r.File || s.serial != serial) && s.at.Sub(r.Time).Abs() <= auditLag
}
