package rules

import (
	"net/netip"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// With UseDNS, failures are logged under the client's name and logins under its address.
// Where the log does not join the two, only their being within namePause of each other does.
const namePause = 10 * time.Minute

func isName(source string) bool {
	_, err := netip.ParseAddr(source)
	return err != nil && source != ""
}

func leadsUpTo(run *facts.Failures, login *facts.Login) bool {
	return !run.First.At.After(login.Start) && login.Start.Sub(run.Last.At) <= namePause
}

// guessedUnderName finds the first logins of addresses that follow a name's failures. It leaves out those that have a trace.
func guessedUnderName(h *facts.Host, known []*Trace) []*Trace {
	traced, seen := map[*facts.Login]bool{}, map[[2]string]bool{}
	for _, t := range known {
		traced[t.Login] = true
	}
	return collect(h.System.Logins, func(login *facts.Login) *Trace {
		route := [2]string{login.Source, login.User}
		isNew := !seen[route] && login.AtTheTime != facts.Usual
		seen[route] = true
		if !isNew || traced[login] || isName(login.Source) {
			return nil
		}
		return afterNamedFailures(h, login)
	})
}

func afterNamedFailures(h *facts.Host, login *facts.Login) *Trace {
	failedFrom := func(source string) []*facts.Failures {
		runs := h.System.FailedFrom(source, login.Start.Add(-guessWindow), login.Start)
		return slices.DeleteFunc(runs, func(run *facts.Failures) bool { return run.User != login.User })
	}
	for _, run := range h.System.FailedBetween(login.Start.Add(-time.Hour-namePause), login.Start) {
		if run.User != login.User || !leadsUpTo(run, login) || !isName(run.Source) {
			continue
		}
		named := total(failedFrom(run.Source))
		if named.Count+total(failedFrom(login.Source)).Count < doubtfulFailures {
			continue
		}
		return loginTrace(login, shell.Odd, "Login as %s from %s just after %s guessed passwords", login.User, login.Source, run.Source).
			say("%s failed to log in as %s %s between %s and %s.", run.Source, login.User, facts.Count(named.Count, "time"), facts.Stamp(named.First.At), facts.Stamp(named.Last.At)).
			say("The log gives a name for the failures and an address for the login, as sshd does with UseDNS. Check whether they are one machine.").
			say("%s", stayOf(login)).remote(run.Source).cite(named.Marks()...)
	}
	return nil
}

// mayHaveGotIn reports whether a login follows a name's failures so closely that it may be the same client's.
func mayHaveGotIn(h *facts.Host, run *facts.Failures) bool {
	if !isName(run.Source) {
		return false
	}
	logins := h.System.Logins
	first, _ := slices.BinarySearchFunc(logins, run.First.At, func(login *facts.Login, at time.Time) int { return login.Start.Compare(at) })
	for _, login := range logins[first:] {
		if !leadsUpTo(run, login) {
			break
		}
		if login.Source != "" && (login.User == run.User || login.Trust != facts.Usual) {
			return true
		}
	}
	return false
}
