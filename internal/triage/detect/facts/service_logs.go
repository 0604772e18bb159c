package facts

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// Caller is the one address in a line that a daemon logged.
type Caller struct {
	Moment
	Address, Message string
}

// CallerBefore finds the last line that a process's ancestors logged in the moments before it started, if that names one address.
func (h *Host) CallerBefore(p *Process) (caller *Caller) {
	const lead, lag = 5 * time.Second, time.Second
	daemons := map[int]bool{}
	for ancestor := range p.Parent.Lineage() {
		daemons[ancestor.PID] = ancestor.PID > 1
	}
	wanted := func(first, last time.Time) bool { return !last.Before(p.At.Add(-lead)) && !first.After(p.At.Add(lag)) }
	for _, log := range h.Logs {
		if log.Parser.Topic != artifact.System || !wanted(log.From, log.To) {
			continue
		}
		log.Reread(h.ctx, h.Clock, wanted, func(r *artifact.Record) bool {
			isDaemonsOwn := daemons[r.PID] && r.Process == nil && r.Action == ""
			if !isDaemonsOwn || !wanted(r.Time, r.Time) || caller != nil && !r.Time.After(caller.At) {
				return true
			}
			if addresses := shell.Remotes(r.Message); len(addresses) == 1 && isAddress(addresses[0]) {
				caller = &Caller{MomentOf(r), strings.Clone(addresses[0]), strings.Clone(r.Message)}
			}
			return true
		})
	}
	return caller
}
