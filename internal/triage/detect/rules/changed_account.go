package rules

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// changedAccounts has the changes to accounts and passwords that were made with nobody logged in.
// They matter only if an intruder then uses the account.
func changedAccounts(h *facts.Host) []*Trace {
	events := slices.Concat(h.System.Events(artifact.AccountChanged), h.System.Events(artifact.PasswordChanged))
	slices.SortStableFunc(events, func(a, b *facts.Event) int { return a.At.Compare(b.At) })
	latest := map[string]*Trace{}
	return collect(events, func(event *facts.Event) *Trace {
		if event.User == "" || event.At.IsZero() || len(h.System.OpenAt(event.At)) > 0 {
			return nil
		}
		if t := latest[event.User]; t != nil && event.At.Sub(t.At) < 10*time.Minute {
			t.cite(event.Mark)
			return nil
		}
		t := newTrace(shell.Trivial, event.At, "The account %s was changed", event.User).as(finding.Persistence, "T1098")
		t.User = "root"
		latest[event.User] = t
		return t.say("The logs record a change to its settings or its password.").ioc(finding.Account, event.User).cite(event.Mark)
	})
}
