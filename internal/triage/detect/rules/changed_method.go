package rules

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var changedMethod = &Rule{
	Name: "changed_method", Agent: "log", Stage: finding.Access, Technique: "T1078.003",
	Looks: "A password login from a new address, to an account that had always used SSH keys",
	Find: func(h *facts.Host) []*Trace {
		const habit = 3
		keyed, typed, sources := map[string][]*facts.Login{}, map[string]bool{}, map[string]bool{}
		return collect(h.System.Logins, func(login *facts.Login) *Trace {
			earlier, isFirst := keyed[login.User], !sources[login.Source]
			if sources[login.Source] = true; login.Method == "publickey" {
				keyed[login.User] = append(earlier, login)
			}
			if login.Method != "password" || typed[login.User] {
				return nil
			}
			if typed[login.User] = true; !isFirst || login.Trust != facts.Unfamiliar || len(earlier) < habit {
				return nil
			}
			return loginTrace(login, shell.Odd, "Login as %s from %s with a password, and not the usual key", login.User, login.Source).cite(earlier[len(earlier)-1].Marks[0]).
				say("The source is new, and the account's %s all used keys.", facts.Count(len(earlier), "earlier login"))
		})
	},
}
