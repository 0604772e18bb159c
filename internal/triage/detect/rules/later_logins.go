package rules

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var laterLogins = &Rule{
	Name: "later_logins", Agent: "log", Stage: finding.Access, Technique: "T1078.003",
	Looks: "Each later login by the intruder",
	Follow: func(_ *facts.Host, known *Intrusion) []*Trace {
		byRoute := map[[2]string]*Trace{}
		return collect(known.Logins, func(login *facts.Login) *Trace {
			if known.Judged[login] || len(login.In) == 0 {
				return nil
			}
			route := [2]string{login.User, login.Source}
			if t := byRoute[route]; t != nil {
				t.say("Again at %s.", facts.Stamp(login.Start)).cite(login.Marks[0])
				return nil
			}
			t := loginTrace(login, shell.Trivial, "Login as %s from %s", login.User, login.Source).say("%s", stayOf(login))
			t.During, byRoute[route] = true, t
			return t
		})
	},
}
