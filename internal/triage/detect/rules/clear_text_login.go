package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var clearTextLogin = &Rule{
	Name: "clear_text_login", Agent: "network", Stage: finding.Credentials, Technique: "T1040",
	Looks: "A password that crossed the network unencrypted",
	Find: func(h *facts.Host) []*Trace {
		seen := map[[3]string]bool{}
		return collect(h.Network.Credentials, func(r *artifact.Record) *Trace {
			key := [3]string{r.Method, r.User, r.Destination}
			if seen[key] || r.User == "anonymous" || r.User == "ftp" {
				return nil
			}
			seen[key] = true
			return background(passwordInClear, r.Time, "The password of %s crossed the network in clear", r.User).
				say("%s sent it to %s over %s. Anyone on the path could read it.", r.Source, r.Destination, r.Method).
				ioc(finding.Account, r.User).remote(r.Source, r.Destination).cite(facts.MomentOf(r).Mark)
		})
	},
}
