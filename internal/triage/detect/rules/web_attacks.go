package rules

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var webAttacks = &Rule{
	Name: "web_attacks", Agent: "log", Stage: finding.Access, Technique: "T1595.002",
	Looks: "Injection, path traversal and known scanners in web requests, and which of those requests were answered with success",
	Find: func(h *facts.Host) []*Trace {
		return collect([]*facts.Web{h.Web, h.Network.Web}, func(web *facts.Web) *Trace {
			clients := slices.DeleteFunc(slices.Collect(web.Clients.All()), func(c *facts.Client) bool { return c.Attacks.Count == 0 })
			if len(clients) == 0 {
				return nil
			}
			slices.SortStableFunc(clients, func(a, b *facts.Client) int { return b.Attacks.Count - a.Attacks.Count })
			count, first := 0, clients[0].Attacks.First.At
			for _, client := range clients {
				if count += client.Attacks.Count; client.Attacks.First.At.Before(first) {
					first = client.Attacks.First.At
				}
			}
			t := background(refusedAttacks, first, "%s from %s, of %d in all", facts.Count(count, "hostile web request"), facts.Count(len(clients), "client"), web.Requests).About(count, len(clients), web.Requests)
			t.Counts = true
			for _, client := range clients[:min(len(clients), 4)] {
				t.say("%s sent %d of them, with %s.", client.Address, client.Attacks.Count, facts.Some(client.Kinds, 4)).client(client.Address, client.Via).cite(client.Attacks.First.Mark)
			}
			answered := slices.DeleteFunc(slices.Clone(web.Hits), func(hit *facts.Hit) bool {
				return hit.Family == "" || hit.Family == facts.ScannerName || !hit.Answered()
			})
			if len(answered) == 0 {
				return t.say("No attack was answered with success.")
			}
			t.rate(answeredAttacks)
			t.as(finding.Access, "T1190").say("%d of them got a success status, which many sites give to any request. The status alone cannot show that one worked.", len(answered))
			slices.SortStableFunc(answered, codeFirst)
			if answered[0].Family.RunsCode() {
				t.Title += ", with an exploit attempt that was answered"
			}
			for _, hit := range answered[:min(len(answered), 4)] {
				t.say("%s contains %s: %s.", requestName(hit), hit.Family, brief(hit.Payload)).cite(hit.Mark).client(hit.Client, hit.Via)
			}
			return t
		})
	},
}

// codeFirst puts the attacks that would run code before the rest.
func codeFirst(a, b *facts.Hit) int {
	switch {
	case a.Family.RunsCode() == b.Family.RunsCode():
		return 0
	case a.Family.RunsCode():
		return -1
	}
	return 1
}

func requestName(hit *facts.Hit) string { return "The request " + brief(hit.Method+" "+hit.Path) }
