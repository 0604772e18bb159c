package report

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	//go:embed templates/fleet.html
	fleetPageSource string
	//go:embed templates/fleet.md.tmpl
	fleetVaultSource string
)

const topHosts = 5

// ListedHosts leaves out the copies of a host's settings in which nothing serious was found.
func (v *view) ListedHosts() []finding.Host {
	return where(v.Hosts, func(h finding.Host) bool { return h.SettingsOf == "" || h.Verdict != finding.Insufficient })
}

// Taken lists the hosts of a case of several in the order in which the intruder is first seen on them.
func (v *view) Taken() []finding.Host {
	taken := where(v.Hosts, func(h finding.Host) bool { return h.TakenAt != nil })
	slices.SortStableFunc(taken, func(a, b finding.Host) int { return a.TakenAt.Compare(*b.TakenAt) })
	return taken
}

type hopList struct {
	Title string
	Hops  []finding.Hop
}

// HopLists keeps the unproven hops apart from the others.
func (v *view) HopLists() []hopList {
	lists := []hopList{{"SSH hops", v.Hops}, {"The intruder’s logins from hosts whose own records show no intruder", v.UnprovenHops}}
	return where(lists, func(list hopList) bool { return len(list.Hops) > 0 })
}

// HostsOf names the hosts of some findings, if the case has several.
func (v *view) HostsOf(ids []string) (hosts []string) {
	if len(v.Hosts) < 2 {
		return nil
	}
	for _, e := range v.Find(ids) {
		if !slices.Contains(hosts, e.Host) {
			hosts = append(hosts, e.Host)
		}
	}
	return hosts
}

// fleetLines are the terminal's lines on the hosts that were taken.
func (v *view) fleetLines() []string {
	taken := v.Taken()
	if len(taken) == 0 {
		return nil
	}
	lines := []string{""}
	for _, h := range taken[:min(len(taken), topHosts)] {
		line := fmt.Sprintf("  breached  %s  %s", when(h.TakenAt), clip(h.Name, 30))
		if h.TakenFrom != "" {
			line += ", from " + h.TakenFrom
		}
		lines = append(lines, clip(line, terminalWidth))
	}
	if more := len(taken) - topHosts; more > 0 {
		lines = append(lines, "  and "+count(more, "more host"))
	}
	return lines
}
