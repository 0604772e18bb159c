package policy

import (
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that a score is the same on every machine
)

// site is what the scripted policies read of a breach task, all of it through the Shell action.
type site struct {
	*shell
	alert  alert
	hosts  []*host
	staff  []person
	office office
	robot  robot
	// presences holds each stay in the office and each VPN connection.
	presences   []presence
	rota        rota
	tickets     map[string]*ticket
	commits     []*commit
	excuses     []excuse
	shareWrites []shareWrite
	// keys gives each account's current key.
	keys map[string]string
	// visits holds those that changed something, and logins every login.
	visits, logins []*visit
}

type alert struct {
	// file is from the site's root.
	file, day string
	// since is when the records begin.
	since time.Time
}

type host struct {
	name, address string
	zone          *time.Location
	// changes has the host's own paths.
	changes []change
	// texts is filled when a file's text is first wanted.
	texts map[string]string
}

func (h *host) path(local string) string { return "/hosts/" + h.name + local }

var (
	siteAlert = regexp.MustCompile(`ALERT: .* (/hosts/\S+) around (\d{4}-\d\d-\d\d)`)
	hostRow   = regexp.MustCompile(`(?m)^(\S+) +(\d[\d.]+) +\S`)
)

func isASite(brief string) bool { return strings.Contains(brief, "remedies") }

func readAlert(brief string) alert {
	match := siteAlert.FindStringSubmatch(brief)
	if match == nil {
		return alert{}
	}
	return alert{match[1], match[2], utc(utcTime.FindString(brief))}
}

func survey(sh *shell) *site {
	s := &site{shell: sh, alert: readAlert(sh.terminal.Brief())}
	s.readHosts()
	s.readStaff()
	s.readPresences()
	s.readRota()
	s.readTickets()
	s.readCommits()
	s.readExcuses()
	s.readShare()
	for _, h := range s.hosts {
		s.readVisits(h)
	}
	s.correctSources()
	return s
}

func (s *site) readHosts() {
	list := s.run("cat " + briefFile + " >/dev/null; cat " + hostsFile + `; for h in /hosts/*; do echo "zone $h $(readlink $h/etc/localtime)"; done`)
	for _, row := range hostRow.FindAllStringSubmatch(list, -1) {
		zone := group(`zone /hosts/`+regexp.QuoteMeta(row[1])+` \S*zoneinfo/(\S+)`, list)
		s.hosts = append(s.hosts, &host{name: row[1], address: row[2], zone: zoneNamed(zone)})
	}
	s.office.inside = group(`office reaches the hosts as ([\d.]+\d)`, list)
	s.office.outside = group(`office reaches .* the internet as ([\d.]+\d)`, list)
	s.robot.outside = group(`hosts.* reach the internet as ([\d.]+\d)`, list)
	s.robot.inside = group(`robot runs on \S+ \(([\d.]+)\)`, list)
}

// hostOf splits a path from the site's root. It gives nil for one that is on no host.
func (s *site) hostOf(file string) (_ *host, local string) {
	for _, h := range s.hosts {
		if rest, found := strings.CutPrefix(file, h.path("/")); found {
			return h, "/" + rest
		}
	}
	return nil, file
}

// group gives the first group of a pattern's first match, or "".
func group(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func zoneNamed(name string) *time.Location {
	if zone, err := time.LoadLocation(name); err == nil {
		return zone
	}
	return time.UTC
}

// those gives the items that suit, in their order.
func those[T any](items []T, suits func(T) bool) (suitable []T) {
	for _, item := range items {
		if suits(item) {
			suitable = append(suitable, item)
		}
	}
	return suitable
}

// first gives the first item that suits.
func first[T any](items []T, suits func(T) bool) (item T, found bool) {
	if at := slices.IndexFunc(items, suits); at >= 0 {
		return items[at], true
	}
	return item, false
}
