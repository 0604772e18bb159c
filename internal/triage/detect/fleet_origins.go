package detect

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// origin is an intruder's login that came from a host of the case which is not judged compromised.
type origin struct {
	*peerLogin
	// behind has the findings about it, with the one that cites both ends first.
	behind []*judged
}

// findOrigins gives the first login of each series. It needs the hosts' verdicts.
func (o *Outcome) findOrigins(all []*judged) (origins []origin) {
	listed := map[*series]bool{}
	for i, m := range o.fleet.members {
		if o.Hosts[i].Verdict == finding.Compromised {
			continue
		}
		for _, p := range m.outbound {
			if p.login.Trust != facts.Intruder || listed[p.series] {
				continue
			}
			if behind := p.findingsAmong(all); len(behind) > 0 {
				listed[p.series] = true
				origins = append(origins, origin{p, behind})
			}
		}
	}
	slices.SortStableFunc(origins, func(a, b origin) int { return a.login.Start.Compare(b.login.Start) })
	return origins
}

// findingsAmong gives those about the login's two ends, or else the first about what was done in it.
func (p *peerLogin) findingsAmong(all []*judged) []*judged {
	departures := filter(all, func(j *judged) bool {
		return j.rule == hopOrigin && j.host == p.from.Host && slices.Contains(j.Marks, p.login.Marks[0])
	})
	arrivals := filter(all, func(j *judged) bool { return j.Login == p.login && j.judgesLogin() })
	if ends := slices.Concat(departures, arrivals); len(ends) > 0 {
		return ends
	}
	during := filter(all, func(j *judged) bool { return j.actor == p.login && j.inChain() })
	return during[:min(len(during), 1)]
}

// noteOrigins keeps a host's verdict from standing alone when the report says that the intruder came from that host.
func (o *Outcome) noteOrigins(all []*judged) {
	o.origins, o.UnprovenHops = o.findOrigins(all), nil
	reached := map[*member][]string{}
	for _, from := range o.origins {
		if !slices.Contains(reached[from.from], from.to.name) {
			reached[from.from] = append(reached[from.from], from.to.name)
		}
		move := from.asHop(o.words, from.behind[0])
		isSame := func(h finding.Hop) bool { return h.From == move.From && h.To == move.To && h.Account == move.Account }
		if !slices.ContainsFunc(o.Hops, isSame) {
			o.UnprovenHops = append(o.UnprovenHops, move)
		}
	}
	for i, m := range o.fleet.members {
		if len(reached[m]) > 0 {
			o.Hosts[i].Note = finding.Text("The intruder logged in to " + facts.Some(reached[m], 3) + " from this host. Its own records prove no intruder on it, so examine it further.")
		}
	}
}

func (p *peerLogin) asHop(words wording, cited *judged) finding.Hop {
	return finding.Hop{
		From: finding.Text(p.from.name), To: finding.Text(p.to.name), Account: words.text(p.login.User), Time: reportable(p.login.Start), Finding: cited.id,
	}
}

// tellOrigins names those hosts in the summary.
func (o *Outcome) tellOrigins() string {
	var names []string
	for _, from := range o.origins {
		if !slices.Contains(names, from.from.name) {
			names = append(names, from.from.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " Also examine " + facts.Some(names, mostHostsTold) + ", from which the intruder logged in."
}

func (p *plan) examineOrigins(origins []origin) {
	const reason = "The intruder logged in to another host from this one, though its own records prove no intruder on it. Ask its user about that login, and capture its memory and disks."
	for _, from := range origins {
		name := finding.Text(from.from.name)
		p.add(finding.Recommendation{Action: finding.Examine, Host: name, Target: name, TargetType: finding.OfHost, Reason: reason}, from.behind...)
	}
}
