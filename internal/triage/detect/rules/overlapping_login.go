package rules

import (
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var overlappingLogin = &Rule{
	Name: "overlapping_login", Agent: "log", Stage: finding.Access, Technique: "T1078.003",
	Looks: "An SSH key that is used from a new address while its owner is logged in with it from the usual one",
	Find: func(h *facts.Host) []*Trace {
		seen := map[string]bool{}
		return collect(h.System.Logins, func(login *facts.Login) *Trace {
			if login.Trust != facts.Unfamiliar || login.Key == "" || seen[login.Source] || !intel.Outside(login.Source) {
				return nil
			}
			for _, other := range h.System.OpenAt(login.Start) {
				// A laptop that moves leaves its old login hanging, so that one must have been ended by hand, and soon.
				if other.Trust == facts.Usual && other.User == login.User && other.Key == login.Key && !other.EndAssumed && other.End.Sub(other.Start) < 8*time.Hour {
					seen[login.Source] = true
					return loginTrace(login, shell.Odd, "The key of %s was used from two places at once", login.User).
						say("%s came in with the key %s, during %s with the same key.", login.Source, login.Key, other).cite(other.Marks...)
				}
			}
			return nil
		})
	},
}
