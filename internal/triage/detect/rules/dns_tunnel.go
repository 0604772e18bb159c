package rules

import (
	"cmp"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const tunnelNames = 20

var dnsTunnel = &Rule{
	Name: "dns_tunnel", Agent: "network", Stage: finding.Exfiltration, Technique: "T1048.003",
	Looks: "Many long names under one domain that are each looked up about once",
	Find: func(h *facts.Host) []*Trace {
		return collect(domains(h), func(domain *facts.Domain) *Trace {
			distinct := len(domain.LongNames)
			if distinct < tunnelNames || 2*domain.Long.Count < domain.Count || distinct < facts.MaxLongNames && domain.Long.Count > 4*distinct {
				return nil
			}
			return lookupTrace(domain, shell.Odd, domain.Long.First.At, "Data in DNS names under %s", domain.Name).remote(domain.Name).cite(domain.Long.Marks()...).
				say("%s looked up %d names with long labels between %s and %s. That can be a way to send data out. Some security products make similar lookups, so check who owns the domain.",
					cmp.Or(domain.Client, "The host"), domain.Long.Count, facts.Stamp(domain.Long.First.At), facts.Stamp(domain.Long.Last.At))
		})
	},
}

func lookupTrace(domain *facts.Domain, weight shell.Weight, at time.Time, title string, args ...any) *Trace {
	t := newTrace(weight, at, title, args...)
	t.Machine = domain.Client
	return t
}
