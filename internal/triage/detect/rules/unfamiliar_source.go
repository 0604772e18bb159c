package rules

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var unfamiliarSource = &Rule{
	Name: "unfamiliar_source", Agent: "log", Stage: finding.Access, Technique: "T1078.003",
	Looks: "The first login from an address that had never logged in to this host",
	Find: func(h *facts.Host) []*Trace {
		bySource := map[string][]*facts.Login{}
		for _, login := range h.System.Logins {
			bySource[login.Source] = append(bySource[login.Source], login)
		}
		return collect(h.System.Logins, func(login *facts.Login) *Trace {
			all := bySource[login.Source]
			if login.Trust == facts.Usual || login != all[0] {
				return nil
			}
			t := loginTrace(login, shell.Trivial, "Login as %s from %s", login.User, login.Source)
			t.During = true
			if login.Trust == facts.Unjudged {
				return t.say("The logs have too few earlier logins to say whether that source is a usual one.")
			}
			t.Title += ", a source new to this host"
			t.raise(shell.Routine).say("No earlier login came from that source, in records that go back to %s.", facts.Stamp(h.System.Logins[0].Start))
			if login.Key != "" {
				t.say("It used the key %s.", login.Key)
			}
			if len(all) > 1 {
				t.say("It logged in %d times in all, last at %s.", len(all), facts.Stamp(all[len(all)-1].Start))
			}
			return t
		})
	},
}
