package rules

import (
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// undatedLogins judges those of a log with no times, such as sshd -E writes, by the order of its lines.
func undatedLogins(h *facts.Host) (traces []*Trace) {
	others := background(loginsWithoutTimes, time.Time{}, "Logins with no date")
	var names []string
	for _, login := range h.System.UndatedLogins {
		failed := login.Failed
		if failed.Count < doubtfulFailures || login.Method == "publickey" {
			names = append(names, login.User+" from "+login.Source)
			others.cite(login.Mark)
			continue
		}
		t := newTrace(shell.Odd, time.Time{}, "Login as %s from %s after %s", login.User, login.Source, facts.Count(failed.Count, "failed password")).About(failed.Count).
			say("%s failed as %s %d times, and was then accepted. %s has no timestamps.", login.Source, login.User, failed.Count, login.File.Path).
			remote(login.Source).ioc(finding.Account, login.User).cite(login.Mark).cite(failed.Marks()...)
		// With no times, a few slips over months look the same as a burst, so it takes more to be sure.
		if failed.Count >= 2*certainFailures {
			t.raise(shell.Grave)
		}
		traces = append(traces, t)
	}
	if len(names) > 0 {
		traces = append(traces, others.say("They could not be compared with any other evidence. Check that you recognise %s.", facts.Some(names, 20)))
	}
	return traces
}
