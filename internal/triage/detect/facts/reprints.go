package facts

import (
	"hash/maphash"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const maxPrinted = 1_000_000

// printed remembers which file had each event first. A collector prints the journal several times
// over, whole, by boot and by unit, beside the log files that hold the same lines.
type printed struct {
	seed  maphash.Seed
	first map[uint64]*evidence.File
}

// withoutReprints passes on each event once, however many of a collector's outputs repeat it.
func (h *Host) withoutReprints(collect func(*artifact.Record)) func(*artifact.Record) {
	if !slices.ContainsFunc(h.Logs, func(log *Log) bool { return log.File.Output && log.Parser.Topic == artifact.System }) {
		return collect
	}
	p := printed{maphash.MakeSeed(), map[uint64]*evidence.File{}}
	return func(r *artifact.Record) {
		if !p.isReprint(r) {
			collect(r)
		}
	}
}

func (p printed) isReprint(r *artifact.Record) bool {
	if r.Action == "" || r.Time.IsZero() {
		return false
	}
	type event struct {
		parser, message string
		pid             int
		second          int64
	}
	keyAt := func(second int64) uint64 {
		return maphash.Comparable(p.seed, event{r.Parser, r.Message, r.PID, second})
	}
	// The journal and syslog each stamp a message for themselves.
	at := r.Time.Unix()
	for _, second := range [...]int64{at, at - 1, at + 1} {
		if file := p.first[keyAt(second)]; file != nil && file != r.File {
			return file.Output || r.File.Output
		}
	}
	if len(p.first) < maxPrinted {
		p.first[keyAt(at)] = r.File
	}
	return false
}
