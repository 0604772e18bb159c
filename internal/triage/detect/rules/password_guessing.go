package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	// People mistype a few times. Nobody does so this often.
	doubtfulFailures = 6
	certainFailures  = 10
	guessWindow      = 72 * time.Hour
)

var passwordGuessing = &Rule{
	Name: "password_guessing", Agent: "log", Stage: finding.Access, Technique: "T1110.001",
	Looks: "A password login that follows many failed ones from the same address or network, or from a client that the log gives only by host name",
	Find: func(h *facts.Host) []*Trace {
		dated := eachPasswordLogin(h, func(login *facts.Login, before past) *Trace {
			since, enough := login.Start.Add(-guessWindow), doubtfulFailures
			if before.logins > 0 {
				since, enough = facts.Latest(before.last, login.Start.Add(-2*time.Hour)), 2*certainFailures
			}
			runs := slices.DeleteFunc(h.System.FailedFrom(login.Source, since, login.Start), func(run *facts.Failures) bool { return run.User != login.User })
			failed := total(runs)
			if failed.Count < enough {
				return guessedNextDoor(h, login, before)
			}
			t := loginTrace(login, shell.Odd, "Login as %s from %s after %s", login.User, login.Source, facts.Count(failed.Count, "failed password")).About(failed.Count).
				say("%s failed to log in as %s %d times between %s and %s, and was accepted at %s.", login.Source, login.User, failed.Count, facts.Stamp(failed.First.At), facts.Stamp(failed.Last.At), facts.Stamp(login.Start)).
				say("%s", stayOf(login)).cite(failed.Marks()...)
			if before.logins > 0 {
				return t.say("The same address had already logged in %s, as %s, so this may be a known user's script or test. Ask whoever uses it.",
					facts.Count(before.logins, "time"), facts.Some(before.users, 3))
			}
			if failed.Count >= certainFailures {
				t.raise(shell.Grave)
			}
			return t.say("The address had not logged in before.")
		})
		return slices.Concat(dated, guessedUnderName(h, dated), undatedLogins(h))
	},
}

// guessedNextDoor finds the guesser who logs in from another of their addresses.
func guessedNextDoor(h *facts.Host, login *facts.Login, before past) *Trace {
	if before.logins > 0 || login.AtTheTime == facts.Usual {
		return nil
	}
	for _, neighbour := range h.System.FailingNeighbours(login.Source) {
		runs := h.System.FailedFrom(neighbour, login.Start.Add(-6*time.Hour), login.Start)
		if failed := total(slices.DeleteFunc(runs, func(run *facts.Failures) bool { return run.User != login.User })); failed.Count >= 2*certainFailures {
			return loginTrace(login, shell.Odd, "Login as %s from %s after its neighbour guessed passwords", login.User, login.Source).remote(neighbour).cite(failed.Marks()...).
				say("%s, on the same network, failed to log in as %s %d times until %s. The address that got in had not logged in before.", neighbour, login.User, failed.Count, facts.Stamp(failed.Last.At))
		}
	}
	return nil
}

// past is what a source did before a login.
type past struct {
	logins int
	users  []string
	// last is its previous login to the same account.
	last time.Time
}

func eachPasswordLogin(h *facts.Host, judge func(*facts.Login, past) *Trace) []*Trace {
	sources, last := map[string]past{}, map[[2]string]time.Time{}
	return collect(h.System.Logins, func(login *facts.Login) (t *Trace) {
		before, route := sources[login.Source], [2]string{login.Source, login.User}
		before.last = last[route]
		if login.Source != "" && usesPassword(login) {
			t = judge(login, before)
		}
		if before.logins++; before.last.IsZero() {
			before.users = append(before.users, login.User)
		}
		sources[login.Source], last[route] = before, login.Start
		return t
	})
}

// usesPassword is also true where the log does not give the method.
func usesPassword(login *facts.Login) bool {
	return login.Method == "" || login.Method == "password" || strings.HasPrefix(login.Method, "keyboard-interactive")
}

func total(runs []*facts.Failures) (sum facts.TimeRange) {
	for _, run := range runs {
		if sum.Count == 0 || run.First.At.Before(sum.First.At) {
			sum.First = run.First
		}
		if !run.Last.At.Before(sum.Last.At) {
			sum.Last = run.Last
		}
		sum.Count += run.Count
	}
	return sum
}

// stayOf says what the login logs alone know of a login.
func stayOf(login *facts.Login) string {
	length, root := "The end of the login is not recorded", "and no use of sudo or su is recorded in it"
	if !login.EndAssumed {
		length = "The login lasted " + facts.Lasting(login.End.Sub(login.Start))
	}
	if !login.RootFrom.IsZero() {
		root = "and it used sudo or su"
	}
	return length + ", " + root + "."
}
