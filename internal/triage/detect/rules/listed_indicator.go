package rules

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var listedIndicator = &Rule{
	Name: "listed_indicator", Agent: "network", Stage: finding.Control, Technique: "T1071.001",
	Looks: "An address, domain, URL or file hash from [your lists](knowledge.md#lists-of-indicators), in any record, settings file or script, and listed Tor exits (T1090.003)",
	Find: func(h *facts.Host) (traces []*Trace) {
		if h.Intel == nil {
			return nil
		}
		seen := map[string]bool{}
		check := func(value string, trace func(list string) *Trace) {
			if seen[value] || value == "" {
				return
			}
			if list, listed := h.Intel.Listed(value); listed {
				seen[value], traces = true, append(traces, trace("on the list "+list))
			} else if exit, _ := h.Intel.TorExit(value); exit {
				t := trace("a Tor exit")
				if t.Weight = shell.Odd; t.Stage == "" {
					t.as(finding.Control, "T1090.003")
				}
				seen[value], traces = true, append(traces, t)
			}
		}
		for _, login := range h.System.Logins {
			check(login.Source, func(list string) *Trace {
				return loginTrace(login, shell.Grave, "Login as %s from a listed address, %s", login.User, login.Source).as(finding.Access, "T1078.003").say("It is %s.", list)
			})
		}
		for pair := range h.Network.Pairs.All() {
			check(pair.Destination, func(list string) *Trace {
				return flowTrace(h, pair, shell.Odd, "%s connected to a listed address, %s", pair.Source, pair.Destination).say("It is %s.", list).cite(pair.Marks()...)
			})
		}
		for _, domain := range domains(h) {
			for _, name := range domain.Hosts {
				check(name, func(list string) *Trace {
					return newTrace(shell.Odd, domain.First.At, "A listed name was looked up: %s", name).say("It is %s.", list).remote(name).cite(domain.Marks()...)
				})
			}
		}
		for _, r := range h.Network.Transfers {
			for _, algorithm := range []string{"md5", "sha1", "sha256"} {
				digest, _ := r.Field(algorithm).(string)
				check(digest, func(list string) *Trace {
					return newTrace(shell.Odd, r.Time, "A listed file crossed the network").as(finding.Control, "T1105").say("Its hash is %s.", list).ioc(finding.Hash, digest).malware().cite(facts.MomentOf(r).Mark)
				})
			}
		}
		return slices.Concat(traces, listedFiles(h, seen), listedInFiles(h), listedInRecords(h, seen))
	},
}

func domains(h *facts.Host) []*facts.Domain {
	return slices.AppendSeq(slices.Collect(h.Network.Domains.All()), h.System.Domains.All())
}
