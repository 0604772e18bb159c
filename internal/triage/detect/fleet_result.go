package detect

import (
	"fmt"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	mostAddressesListed = 16
	// A summary names this many hosts of a kind, and counts the rest.
	mostHostsTold = 3
)

// concludeFleet gives each of several hosts its part in the intrusion, and returns the verdict on
// the machines that only sensors and relays saw.
func (o *Outcome) concludeFleet(all []*judged) (elsewhere finding.Verdict) {
	f := o.fleet
	o.FirstHost, o.Hops = "", nil
	own := map[*facts.Host][]*judged{}
	var others []*judged
	for _, j := range all {
		if f.isElsewhere(j) {
			others = append(others, j)
		} else {
			own[j.host] = append(own[j.host], j)
		}
	}
	var earliest time.Time
	for i, m := range f.members {
		host := &o.Hosts[i]
		host.Verdict = verdictOf(own[m.Host], coverageOf(m.Host))
		host.Place = finding.Place{Sensor: m.isSensor, Addresses: m.addresses[:min(len(m.addresses), mostAddressesListed)]}
		if m.SettingsOf != nil && m.Gaps == 0 {
			host.SettingsOf = finding.Text(m.SettingsOf.Name)
		}
		step, since := intrusionStart(filter(own[m.Host], (*judged).inChain))
		if host.Verdict != finding.Compromised || since.IsZero() {
			continue
		}
		host.TakenAt, host.TakenFrom = reportable(since), o.words.text(m.sourceOf(step))
		if isEarlier(since, earliest) {
			earliest, o.FirstHost = since, host.Name
		}
	}
	o.listHops()
	o.noteOrigins(all)
	return verdictOf(others, coverage{seen: neededToClear})
}

func (m *member) sourceOf(step *judged) string {
	if step.actor == nil {
		return ""
	}
	if i := slices.IndexFunc(m.inbound, func(p *peerLogin) bool { return p.login == step.actor }); i >= 0 {
		return m.inbound[i].from.name
	}
	return step.actor.Source
}

func (o *Outcome) listHops() {
	hops := filter(o.fleet.hops, func(h *hop) bool { return h.trace.id != "" && h.trace.link != "" })
	slices.SortStableFunc(hops, func(a, b *hop) int { return a.login.Start.Compare(b.login.Start) })
	for _, h := range hops {
		o.Hops = append(o.Hops, h.asHop(o.words, h.trace))
	}
}

// widenPeriods gives a host's timeline the periods of other hosts' findings that cite its files.
func (o *Outcome) widenPeriods(all []*judged) {
	if len(o.fleet.members) == 0 {
		return
	}
	about := map[*evidence.Host][]*judged{}
	for _, j := range all {
		hosts := []*evidence.Host{j.host.Host}
		for _, mark := range j.Marks {
			if !slices.Contains(hosts, mark.File.Host) {
				hosts = append(hosts, mark.File.Host)
			}
		}
		for _, host := range hosts {
			about[host] = append(about[host], j)
		}
	}
	for i, examined := range o.Examined {
		o.Examined[i] = newExaminedHost(examined.Host, about[examined.Host.Host])
	}
}

// hostOf names a step's host, if the case has several.
func (o *Outcome) hostOf(j *judged) string {
	if m := o.fleet.byHost[j.host]; m != nil {
		return finding.Text(m.name)
	}
	return ""
}

// tellFirstSeen says where the intrusion began, unless the sentence on the way in does.
func (o *Outcome) tellFirstSeen(entry *judged) string {
	i := slices.IndexFunc(o.Hosts, func(h finding.Host) bool { return h.Name == o.FirstHost && h.TakenAt != nil })
	isTold := entry != nil && !entry.At.IsZero() && o.hostOf(entry) == o.FirstHost
	if i < 0 || isTold {
		return ""
	}
	return fmt.Sprintf("The intruder is first seen on %s, at %s. ", o.FirstHost, facts.Stamp(*o.Hosts[i].TakenAt))
}

// tellMoves leaves several moves to the table of hops.
func (o *Outcome) tellMoves() string {
	if len(o.Hops) != 1 {
		return ""
	}
	return " The intruder moved by SSH from " + o.Hops[0].From + " to " + o.Hops[0].To + "."
}

// tellOthers points to the findings that no host's verdict accounts for.
func (o *Outcome) tellOthers(serious []*judged) string {
	others := filter(serious, o.fleet.isElsewhere)
	var addresses []string
	for _, j := range others {
		if j.Machine != "" && !slices.Contains(addresses, j.Machine) {
			addresses = append(addresses, j.Machine)
		}
	}
	switch {
	case len(others) == 0:
		return ""
	case len(addresses) == 0:
		return " Network records gave " + facts.Count(len(others), "finding") + " that could not be tied to any host of the case."
	}
	return " Network records point to " + facts.Some(addresses, mostHostsTold) + "."
}
