package site

import (
	"cmp"
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// span is a range of time.
type span struct{ from, to sim.Time }

func (s span) overlaps(other span) bool { return s.from <= other.to && other.from <= s.to }

// longestVisit is more than any login lasts.
const longestVisit = 40 * sim.Minute

func visitFrom(at sim.Time) span { return span{at, at + longestVisit} }

// shift is a person's time at work in one place: the office, or anywhere else over the VPN.
type shift struct {
	span
	person   *person
	atOffice bool
	// outside is the address that the internet sees, and inside the one that the hosts see.
	outside, inside string
}

func (s *Site) drawShifts(dice draw.Stream) {
	for day := range s.Days {
		for _, p := range s.staff {
			if !s.isWeekend(day) && !s.rota.isAway(p, day) {
				s.workADay(dice, p, day)
			}
		}
		s.answerThePager(dice, day)
	}
	for _, p := range s.staff {
		slices.SortFunc(p.shifts, func(a, b *shift) int { return cmp.Compare(a.from, b.from) })
	}
}

func (s *Site) workADay(dice draw.Stream, p *person, day int) {
	begins := s.midnightOf(day, p.zone) + sim.During(dice, 8*sim.Hour, 10*sim.Hour)
	hours := span{begins, begins + sim.During(dice, 7*sim.Hour, 8*sim.Hour)}
	if p.zone != s.office.zone || dice.OneIn(2) {
		s.workRemotely(dice, p, hours)
		return
	}
	p.shifts = append(p.shifts, &shift{hours, p, true, s.office.outside, s.office.inside})
	s.door.Add(hours.from, "in ", p.login)
	s.door.Add(hours.to, "out ", p.login)
}

func (s *Site) answerThePager(dice draw.Stream, day int) {
	p := s.rota.onCall[day]
	begins := s.midnightOf(day, s.office.zone) + sim.During(dice, 2*sim.Hour, 21*sim.Hour)
	hours := span{begins, begins + sim.During(dice, 80*sim.Minute, 150*sim.Minute)}
	isAtWork := slices.ContainsFunc(p.shifts, func(other *shift) bool { return other.overlaps(span{hours.from - sim.Hour, hours.to + sim.Hour}) })
	isAway := s.rota.isAway(p, s.dayOf(hours.from, p.zone)) || s.rota.isAway(p, s.dayOf(hours.to, p.zone))
	if !isAtWork && !isAway {
		s.workRemotely(dice, p, hours)
	}
}

// workRemotely often uses an address that has not been seen before, as people who travel or use a phone do.
func (s *Site) workRemotely(dice draw.Stream, p *person, hours span) {
	outside := p.home
	if dice.OneIn(3) {
		outside = s.records.NewAddress(dice)
		if dice.OneIn(4) {
			p.home = outside
		}
	}
	inside := p.lease
	if dice.OneIn(3) || s.isLeased(inside, hours) {
		inside = s.freeLease(dice, hours)
	}
	p.shifts = append(p.shifts, s.connect(p, hours, outside, inside))
}

func (s *Site) isLeased(address string, hours span) bool {
	return slices.ContainsFunc(s.leases, func(lease *shift) bool { return lease.inside == address && lease.overlaps(hours) })
}

func (s *Site) freeLease(dice draw.Stream, hours span) string {
	return draw.Until("a free VPN address", func() (string, bool) {
		address := leaseAddress(dice.Between(0, leaseCount-1))
		return address, !s.isLeased(address, hours)
	})
}

// connect opens the VPN in a person's name.
func (s *Site) connect(p *person, hours span, outside, inside string) *shift {
	lease := &shift{hours, p, false, outside, inside}
	s.leases = append(s.leases, lease)
	s.vpn.Add(hours.from, lease.connectLine())
	s.vpn.Add(hours.to, "disconnect ", p.login, " lease=", inside)
	return lease
}

func (sh *shift) isAWholeDayAtHome() bool { return !sh.atOffice && sh.to-sh.from > 5*sim.Hour }

func (sh *shift) connectLine() string {
	return "connect " + sh.person.login + " from=" + sh.outside + " lease=" + sh.inside
}

// connection is the VPN's record of the shift.
func (sh *shift) connection() Proof {
	return Proof{VPNPath, dateOf(sh.from), sh.from.String() + " " + sh.connectLine()}
}

// timeWithin leaves room for a whole visit.
func (sh *shift) timeWithin(dice draw.Stream) sim.Time {
	return sim.During(dice, sh.from+10*sim.Minute, sh.to-longestVisit)
}

// moment is a time in somebody's shift.
type moment struct {
	*shift
	at sim.Time
}

// drawMoment gives up if a few tries find nothing that suits.
func drawMoment(dice draw.Stream, people []*person, suits func(moment) bool) (_ moment, found bool) {
	const tries = 60
	for range tries {
		p := draw.Pick(dice, people)
		if len(p.shifts) == 0 {
			continue
		}
		during := draw.Pick(dice, p.shifts)
		if m := (moment{during, during.timeWithin(dice)}); suits(m) {
			return m, true
		}
	}
	return moment{}, false
}

// whereabouts is the record of where the person was.
func (sh *shift) whereabouts() Proof {
	if sh.atOffice {
		return Proof{DoorPath, dateOf(sh.from), sh.from.String() + " in " + sh.person.login}
	}
	return sh.connection()
}
