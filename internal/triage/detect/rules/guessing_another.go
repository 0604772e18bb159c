package rules

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// guessersWhoGotIn finds a source's first login after it guessed at length, whatever account or method it then used.
// It leaves out the logins that have a trace.
func guessersWhoGotIn(h *facts.Host, known []*Trace) []*Trace {
	traced, seen := map[*facts.Login]bool{}, map[string]bool{"": true}
	for _, t := range known {
		traced[t.Login] = true
	}
	return collect(h.System.Logins, func(login *facts.Login) *Trace {
		isFirst := !seen[login.Source]
		seen[login.Source] = true
		if !isFirst || traced[login] {
			return nil
		}
		runs := h.System.FailedFrom(login.Source, login.Start.Add(-guessWindow), login.Start)
		failed := total(runs)
		own := total(slices.DeleteFunc(slices.Clone(runs), func(run *facts.Failures) bool { return run.User != login.User }))
		if failed.Count < 2*certainFailures || usesPassword(login) && own.Count >= doubtfulFailures {
			return nil // the rule for guessing has the second case
		}
		t := loginTrace(login, shell.Odd, "Login as %s from %s, which had been guessing passwords", login.User, login.Source).
			say("It failed %d times between %s and %s, and had not logged in before.", failed.Count, facts.Stamp(failed.First.At), facts.Stamp(failed.Last.At)).
			say("%s", stayOf(login)).cite(failed.Marks()...)
		t.Forced = true
		if isAtFewAccounts(runs) {
			t.as(finding.Access, "T1110.001")
		}
		if changes := changesTo(h, login.User, failed.First.At, login.Start); len(changes) > 0 {
			t.raise(shell.Grave).say("Between the guesses and the login, the account was made or changed, so someone had root's rights by then.").cite(changes...)
		}
		if usesPassword(login) && failed.Count >= 3*certainFailures {
			t.raise(shell.Grave)
		}
		return t
	})
}

// isAtFewAccounts tells guessing, which tries many passwords on each account, from spraying.
func isAtFewAccounts(runs []*facts.Failures) bool {
	users := map[string]bool{}
	for _, run := range runs {
		users[run.User] = true
	}
	return total(runs).Count >= certainFailures*len(users)
}

func changesTo(h *facts.Host, user string, from, to time.Time) (marks []facts.Mark) {
	for _, action := range []artifact.Action{artifact.AccountAdded, artifact.AccountChanged, artifact.GroupJoined} {
		events := h.System.Events(action)
		if i := slices.IndexFunc(events, func(e *facts.Event) bool { return e.User == user && e.At.After(from) && e.At.Before(to) }); i >= 0 {
			marks = append(marks, events[i].Mark)
		}
	}
	return marks
}
