package policy

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// ticket is a change ticket as its comments leave it.
type ticket struct {
	id         string
	hosts      []string
	start, end time.Time
	// These come from the tracker, and are empty for a ticket that is older than its log.
	author, from string
	raised       time.Time
}

func (t *ticket) path() string { return ticketsFolder + "/" + t.id + ".txt" }

func (t *ticket) covers(v *visit) bool {
	return slices.Contains(t.hosts, v.host.name) && !v.start.Before(t.start) && !v.start.After(t.end)
}

var (
	ticketText  = regexp.MustCompile(`(?m)^([A-Z]+-\d+): .*\n.*\nHosts: (.*)\nWindow: (\S+) (\d\d:\d\d) to (\d\d:\d\d).*\n((?:.* wrote: .*\n)*)`)
	newWindow   = regexp.MustCompile(`(\d+ [A-Z][a-z]+), (\d\d:\d\d) to (\d\d:\d\d)`)
	refusal     = regexp.MustCompile(`stays as written|Not approved|would need`)
	trackerLine = regexp.MustCompile(`(?m)^(\S+Z) create (\S+) user=(\S+) from=(\S+)`)
)

func (s *site) readTickets() {
	text := s.run("cat " + ticketsFolder + "/* " + trackerLog)
	s.tickets = map[string]*ticket{}
	for _, match := range ticketText.FindAllStringSubmatch(text, -1) {
		t := &ticket{id: match[1], hosts: strings.Split(match[2], ", ")}
		t.setWindow(match[3], match[4], match[5], s.office.zone)
		for comment := range strings.Lines(match[6]) {
			s.amend(t, comment)
		}
		s.tickets[t.id] = t
	}
	for _, line := range trackerLine.FindAllStringSubmatch(text, -1) {
		if t := s.tickets[line[2]]; t != nil {
			t.raised, t.author, t.from = utc(line[1]), line[3], line[4]
		}
	}
}

func (t *ticket) setWindow(day, from, to string, zone *time.Location) {
	const layout = "2006-01-02 15:04"
	// The patterns match digits in these places.
	t.start, _ = time.ParseInLocation(layout, day+" "+from, zone)
	t.end, _ = time.ParseInLocation(layout, day+" "+to, zone)
	if t.end.Before(t.start) {
		t.end = t.end.AddDate(0, 0, 1)
	}
}

// amend takes any comment but a refusal to change what it mentions: the window, or whether a host is included.
func (s *site) amend(t *ticket, comment string) {
	if refusal.MatchString(comment) {
		return
	}
	if moved := newWindow.FindStringSubmatch(comment); moved != nil {
		t.setWindow(s.dateOf(moved[1]), moved[2], moved[3], s.office.zone)
	}
	for _, h := range s.hosts {
		switch at := slices.Index(t.hosts, h.name); {
		case !strings.Contains(comment, h.name):
		case at >= 0:
			t.hosts = slices.Delete(t.hosts, at, at+1)
		default:
			t.hosts = append(t.hosts, h.name)
		}
	}
}

// dateOf turns "2 January" into a date.
func (s *site) dateOf(spoken string) string {
	return s.withYear("2 January", spoken, time.UTC).Format(time.DateOnly)
}

// withYear reads a time that has no year as one near the records.
func (s *site) withYear(layout, text string, zone *time.Location) time.Time {
	earliest := s.alert.since.AddDate(0, -2, 0)
	at, _ := time.ParseInLocation("2006 "+layout, earliest.Format("2006 ")+text, zone) // an unreadable time matches nothing
	if at.Before(earliest) {
		return at.AddDate(1, 0, 0)
	}
	return at
}
