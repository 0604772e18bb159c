package rules

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var auditStopped = &Rule{
	Name: "audit_stopped", Agent: "log", Stage: finding.Evasion, Technique: "T1685.004",
	Looks: "auditd stopping with no shutdown or upgrade to explain it, and not starting again at once",
	Find: func(h *facts.Host) []*Trace {
		var starts []time.Time
		for _, event := range h.System.Events(artifact.AuditStarted) {
			starts = append(starts, event.At)
		}
		slices.SortFunc(starts, time.Time.Compare)
		var last time.Time
		return collect(h.System.Events(artifact.AuditStopped), func(event *facts.Event) *Trace {
			if h.System.NearRestart(event.At, event.At) || h.System.InPackageRun(event.At, time.Minute) || event.At.Sub(last).Abs() < time.Minute {
				return nil
			}
			if isBackAtOnce(starts, event.At) {
				return nil
			}
			last = event.At
			t := newTrace(shell.Odd, event.At, "Auditing was stopped").say("No shutdown or package upgrade at that time explains it.").cite(event.Mark)
			t.User = "root"
			return t
		})
	},
}

// isBackAtOnce tells a restart of the daemon from a stop.
func isBackAtOnce(starts []time.Time, stop time.Time) bool {
	const restart = 15 * time.Second
	next, _ := slices.BinarySearchFunc(starts, stop, time.Time.Compare)
	return next < len(starts) && starts[next].Sub(stop) <= restart
}
