package rules

import (
	"cmp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var intruderTraffic = &Rule{
	Name: "intruder_traffic", Agent: "network", Stage: finding.Control, Technique: "T1071.001",
	Looks: "Connections to the intruder's addresses, and DNS lookups of their domains",
	Follow: func(h *facts.Host, known *Intrusion) []*Trace {
		flows := collect(slices.Collect(h.Network.Pairs.All()), func(pair *facts.Pair) *Trace {
			if !known.Values[pair.Destination] && !known.Values[h.Network.Names[pair.Destination]] || known.Reported[pair.Destination] {
				return nil
			}
			return flowTrace(h, pair, shell.Trivial, "%s connected to %s", pair.Source, pair.Destination).cite(pair.Marks()...).
				say("Over %s to port %d, it sent %s and received %s.", facts.Count(pair.Count, "connection"), pair.Port, facts.Size(pair.Sent), facts.Size(pair.Received))
		})
		return append(flows, collect(domains(h), func(domain *facts.Domain) *Trace {
			if len(domain.Hosts) != 1 || !known.Values[domain.Hosts[0]] || known.Reported[domain.Name] {
				return nil
			}
			return lookupTrace(domain, shell.Trivial, domain.First.At, "%s was looked up", domain.Hosts[0]).remote(domain.Hosts[0]).cite(domain.Marks()...).
				say("The name was looked up %s, first by %s and last at %s.", facts.Count(domain.Count, "time"), cmp.Or(domain.Client, "the host"), facts.Stamp(domain.Last.At))
		})...)
	},
}
