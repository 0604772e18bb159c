package rules

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var webScans = &Rule{
	Name: "web_scans", Agent: "log", Stage: finding.Access, Technique: "T1595.003",
	Looks: "Clients that requested many missing pages in a short time, whatever their user agent",
	Find: func(h *facts.Host) []*Trace {
		return collect([]*facts.Web{h.Web, h.Network.Web}, func(web *facts.Web) *Trace {
			clients := slices.DeleteFunc(slices.Collect(web.Clients.All()), func(c *facts.Client) bool { return c.Scan() == nil })
			if len(clients) == 0 {
				return nil
			}
			first := slices.MinFunc(clients, func(a, b *facts.Client) int { return a.Scan().First.At.Compare(b.Scan().First.At) })
			t := background(scanForPages, first.Scan().First.At, "%s scanned the site for pages", facts.Count(len(clients), "client")).About(len(clients))
			t.Counts = true
			slices.SortStableFunc(clients, func(a, b *facts.Client) int { return b.Refusals - a.Refusals })
			for _, client := range clients[:min(len(clients), 4)] {
				t.say("%s made %s for pages that are missing or forbidden.", client.Address, facts.Count(client.Refusals, "request")).
					client(client.Address, client.Scan().Via).cite(client.Scan().Marks()...)
			}
			return t
		})
	},
}
