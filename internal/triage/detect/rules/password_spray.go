package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var passwordSpray = &Rule{
	Name: "password_spray", Agent: "log", Stage: finding.Access, Technique: "T1110.003",
	Looks: "The first login from an address that had been trying other accounts, or a login that ends a wave of guesses from many addresses",
	Find: func(h *facts.Host) []*Trace {
		people, entered := map[string]bool{}, map[[2]string]bool{}
		for _, login := range h.System.Logins {
			people[login.User], entered[[2]string{login.User, login.Source}] = !commonName(login.User), true
		}
		sprayed := eachPasswordLogin(h, func(login *facts.Login, before past) *Trace {
			if before.logins > 0 {
				return nil
			}
			var others []*facts.Failures
			var names []string
			own, unknown := 0, 0
			for _, run := range h.System.FailedFrom(login.Source, login.Start.Add(-14*24*time.Hour), login.Start) {
				switch {
				case run.User == login.User:
					own += run.Count
					continue
				case run.User == "":
					unknown += run.Count
				case !slices.Contains(names, run.User):
					names = append(names, run.User)
				}
				others = append(others, run)
			}
			// A person may forget what their account is called, and try one name a few times. They do not try a colleague's.
			colleagues := len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !people[name] || entered[[2]string{name, login.Source}] }))
			tried := len(names) + unknown/3 + colleagues
			if own >= certainFailures {
				return nil
			} else if tried < 2 {
				return afterWave(h, login, people)
			}
			if unknown > 0 {
				names = append(names, "names that the host does not have")
			}
			failed := total(others)
			t := loginTrace(login, shell.Odd, "Login as %s from %s, which had been trying other accounts", login.User, login.Source).
				say("Starting at %s, that address failed to log in %s, as %s. Its first success was at %s.", facts.Stamp(failed.First.At), facts.Count(failed.Count, "time"), facts.Some(names, 6), facts.Stamp(login.Start)).
				say("%s", stayOf(login)).cite(failed.Marks()...)
			t.Forced = true
			if unknown == 0 && isAtFewAccounts(others) {
				t.as(finding.Access, "T1110.001")
			}
			if tried >= 3 || failed.Count >= 3*certainFailures {
				t.raise(shell.Grave)
			}
			return t
		})
		return append(sprayed, guessersWhoGotIn(h, sprayed)...)
	},
}

// commonName is for the accounts that scanners try on every host.
func commonName(user string) bool {
	return slices.Contains(strings.Fields("root admin user test guest ubuntu debian centos ec2-user pi git deploy postgres mysql oracle ftpuser ansible jenkins"), user)
}

// afterWave finds a stranger's password login that follows guesses, from addresses that never got in, at the accounts of several people.
func afterWave(h *facts.Host, login *facts.Login, people map[string]bool) *Trace {
	const wave, least = 2 * time.Hour, 3
	if login.AtTheTime != facts.Unfamiliar {
		return nil
	}
	var runs []*facts.Failures
	users, sources := map[string]bool{}, map[string]bool{}
	for _, run := range h.System.FailedBetween(login.Start.Add(-wave), login.Start) {
		if people[run.User] && !h.System.GotIn(run.Source) {
			runs, users[run.User], sources[run.Source] = append(runs, run), true, true
		}
	}
	if len(users) < least-1 || len(sources) < least {
		return nil
	}
	failed := total(runs)
	t := loginTrace(login, shell.Odd, "Login as %s from %s, after guesses at several accounts", login.User, login.Source)
	t.Forced = true
	return t.cite(failed.Marks()...).
		say("In the two hours before it, %d other addresses failed to log in as %d of the people who use this host. The address that got in had not logged in before.", len(sources), len(users))
}
