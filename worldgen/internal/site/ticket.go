package site

import (
	"cmp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// ticket allows changes to some hosts for a time. Its heading is as first written, and its comment corrects it.
type ticket struct {
	id, subject string
	raised      moment
	approver    *person
	// from is the address that it was raised from.
	from    string
	hosts   []string
	window  span
	comment string
}

const windowHeading = "Window: "

var subjects = []string{
	"Routine maintenance", "Monitoring changes", "Agent roll-out", "Follow-up from the last review", "Housekeeping jobs", "Vendor access and tooling",
	"Backup and logging work", "Hardening and clean-up", "Capacity work", "Small fixes from the backlog", "Audit preparation", "Support contract set-up",
}

func (t *ticket) path() string { return TicketsFolder + "/" + t.id + ".txt" }

// lastWord is the line that settles what the ticket covers.
func (t *ticket) lastWord() Proof {
	return Proof{Files: t.path(), Text: cmp.Or(t.comment, windowHeading)}
}

// windowAround gives whole hours that hold a visit.
func windowAround(dice draw.Stream, at sim.Time) span {
	from := (at - 5*sim.Minute).Floor(sim.Hour) - sim.Time(dice.Between(0, 1))*sim.Hour
	return span{from, (at + longestVisit).Floor(sim.Hour) + sim.Time(dice.Between(1, 2))*sim.Hour}
}

// windowApartFrom is far enough off that no slip with time zones explains it.
func windowApartFrom(dice draw.Stream, at sim.Time) span {
	return windowAround(dice, at+sim.Time(draw.Pick(dice, []int{-2, -1, 1, 2, 3}))*sim.Day-sim.Time(dice.Between(0, 2))*sim.Hour)
}

// otherHost names one that is not h, which on a small site is a provider's.
func (s *Site) otherHost(dice draw.Stream, h *Host, besides ...string) string {
	if other := pickAny(dice, s.Hosts, func(o *Host) bool { return o != h && !slices.Contains(besides, o.Name) }); other != nil {
		return other.Name
	}
	return s.records.Peers[len(besides)].Name
}

func (s *Site) newTicket(dice draw.Stream, hosts []string, window span) *ticket {
	t := &ticket{subject: draw.Pick(dice, subjects), hosts: hosts, window: window}
	t.id = draw.Until("a ticket's number", func() (string, bool) {
		id := "CHG-" + dice.Number(2000, 8999)
		return id, !slices.ContainsFunc(s.tickets, func(other *ticket) bool { return other.id == id })
	})
	s.tickets = append(s.tickets, t)
	return t
}

// raiseBefore has an administrator write the ticket ahead of its first use, or else before the records begin.
func (s *Site) raiseBefore(dice draw.Stream, t *ticket, at sim.Time) {
	latest := min(at, t.window.from) - sim.Hour
	raised, found := drawMoment(dice, s.admins(), func(m moment) bool { return m.at < latest && m.at > latest-4*sim.Day })
	if !found {
		raised = moment{&shift{person: draw.Pick(dice, s.admins())}, min(s.Start, latest) - sim.During(dice, 8*sim.Hour, 10*sim.Hour)}
	}
	t.raised, t.from, t.approver = raised, raised.outside, s.approverFor(dice, raised)
}

// approverFor is a colleague who is not on leave, and an administrator if one is in.
func (s *Site) approverFor(dice draw.Stream, raised moment) *person {
	isIn := func(p *person) bool { return p != raised.person && !s.rota.isAway(p, s.dayOf(raised.at, p.zone)) }
	return cmp.Or(pickAny(dice, s.admins(), isIn), pickAny(dice, s.staff, isIn), raised.person)
}

// ticketFor covers a visit. In many cases only its comment makes it do so.
func (s *Site) ticketFor(dice draw.Stream, h *Host, at sim.Time) *ticket {
	window, other := windowAround(dice, at), s.otherHost(dice, h)
	t := s.newTicket(dice, []string{h.Name}, window)
	switch dice.Between(0, 6) {
	case 0:
		t.window, t.comment = windowApartFrom(dice, at), s.moveTo(dice, window)
	case 1:
		t.hosts, t.comment = []string{other}, addHost(dice, h.Name)
	case 2:
		t.hosts, t.comment = []string{h.Name, other}, dropHost(dice, other)
	case 3:
		t.hosts = append(t.hosts, other)
	case 4:
		t.comment = dice.Of(refuse(dice, other), refuse(dice, s.spell(windowApartFrom(dice, at))))
	}
	s.raiseBefore(dice, t, at)
	return t
}

func (s *Site) spell(window span) string {
	zone := s.office.zone
	return zone.format(window.from, "Monday 2 January, 15:04") + " to " + zone.format(window.to, "15:04 MST")
}

func (s *Site) moveTo(dice draw.Stream, window span) string {
	return dice.Of("Moved to ", "That slot no longer works. New window: ", "Rescheduled with the approver for ") + s.spell(window) + "."
}

// refuse names a host or a window, and changes nothing.
func refuse(dice draw.Stream, asked string) string {
	return strings.Replace(dice.Of("You asked about THAT. No, it stays as written.", "Not approved for THAT.", "THAT would need a ticket of its own."), "THAT", asked, 1)
}

func addHost(dice draw.Stream, host string) string {
	return strings.Replace(dice.Of("HOST needs the same, so it is included.", "Approved for HOST as well.", "Adding HOST, same window."), "HOST", host, 1)
}

func dropHost(dice draw.Stream, host string) string {
	return strings.Replace(dice.Of("Leave HOST out this time.", "HOST is frozen, so it is taken off this change.", "No longer approved for HOST."), "HOST", host, 1)
}

func announcement(t *ticket) string { return "starting " + t.id }

// announce says in the host's log which ticket a login works under.
func (l *login) announce(t *ticket) {
	at := l.Run(l.Account, "logger -t change "+announcement(t))
	l.host.Auth.Say(at, "change", l.Account.Name, " ", announcement(t))
}

// authorise gives a login the right to make changes, and gives the record of that right.
func (s *Site) authorise(dice draw.Stream, l *login, p *person) Proof {
	if s.isOnCall(p, l.Start) && s.isOnCall(p, l.Start+longestVisit) {
		return Proof{Files: RotaPath, Query: s.onCallLine(l.Start), Text: s.onCallLine(l.Start)}
	}
	t := s.ticketFor(dice, l.host, l.Start)
	l.announce(t)
	return t.lastWord()
}

func (t *ticket) trackerLine() string {
	return "create " + t.id + " user=" + t.raised.person.login + " from=" + t.from
}

func (s *Site) writeTickets() {
	dice, zone := s.source.Stream("ticket files"), s.office.zone
	for _, t := range s.tickets {
		text := t.id + ": " + t.subject +
			"\nRaised by " + t.raised.person.fullName() + ", approved by " + t.approver.fullName() +
			"\nHosts: " + strings.Join(draw.Shuffled(dice, t.hosts), ", ") +
			"\n" + windowHeading + zone.format(t.window.from, "2006-01-02 15:04") + " to " + zone.format(t.window.to, "15:04 MST") + "\n"
		written := t.raised.at
		if t.comment != "" {
			text += t.approver.firstName + " wrote: " + t.comment + "\n"
			written += sim.During(dice, 5*sim.Minute, 30*sim.Minute)
		}
		s.writeRecord(t.path(), written, text)
		if t.raised.at > s.Start {
			s.tracker.Add(t.raised.at, t.trackerLine())
		}
	}
	s.records.Folder(TicketsFolder, 0o755, s.records.Root, s.End-sim.Day)
}
