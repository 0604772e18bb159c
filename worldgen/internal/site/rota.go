package site

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// rota says who is on call and who is away. Its tables are as first planned, and its notes correct them.
type rota struct {
	planned, onCall []*person
	bookings        []string
	leave           map[personDay]leaveEntry
	notes           []string
	// swaps holds, by day, the note that changed who is on call.
	swaps map[int]string
}

type personDay struct {
	*person
	day int
}

// leaveEntry is the rota's last word on a person's day.
type leaveEntry struct {
	away bool
	line string
}

func (r *rota) isAway(p *person, day int) bool { return r.leave[personDay{p, day}].away }

func (s *Site) drawRota(dice draw.Stream) {
	s.rota.leave, s.rota.swaps = map[personDay]leaveEntry{}, map[int]string{}
	// One administrator takes no leave, so that somebody can always be on call.
	for _, p := range s.staff[1:] {
		if !dice.OneIn(4) {
			s.bookLeave(dice, p)
		}
	}
	turns := draw.Shuffled(dice, s.admins())
	for day := range s.Days + 1 {
		s.putOnCall(dice, day, turns[day/2%len(turns)])
	}
}

func (s *Site) bookLeave(dice draw.Stream, p *person) {
	length := dice.Between(1, 1+s.Days/5)
	first := dice.Between(0, s.Days-length)
	booking := p.login + "  " + s.date(first) + " to " + s.date(first+length-1)
	s.rota.bookings = append(s.rota.bookings, booking)
	for day := first; day < first+length; day++ {
		s.rota.leave[personDay{p, day}] = leaveEntry{true, booking}
		if !s.isWeekend(day) && dice.OneIn(3) {
			s.amendLeave(p, day, false, dice.Of("NAME will be working on DATE after all.", "NAME swapped DATE with a later day off.", "Leave cancelled for DATE: NAME."))
		}
	}
	extra := dice.Between(0, s.Days-1)
	if _, decided := s.rota.leave[personDay{p, extra}]; !decided && !s.isWeekend(extra) && s.Days > 5 {
		s.amendLeave(p, extra, true, dice.Of("NAME is off on DATE.", "NAME takes DATE in lieu of weekend work.", "DATE: NAME is away all day, with no laptop."))
	}
}

func (s *Site) amendLeave(p *person, day int, away bool, wording string) {
	note := strings.NewReplacer("NAME", p.firstName, "DATE", s.spokenDate(day)).Replace(wording)
	s.rota.leave[personDay{p, day}] = leaveEntry{away, note}
	s.rota.notes = append(s.rota.notes, note)
}

func (s *Site) putOnCall(dice draw.Stream, day int, planned *person) {
	r, onCall := &s.rota, planned
	if r.isAway(planned, day) || dice.OneIn(5) {
		if cover := pickAny(dice, s.admins(), func(p *person) bool { return p != planned && !r.isAway(p, day) }); cover != nil {
			onCall = cover
			wording := dice.Of("NEW covers on-call for OLD on DATE.", "OLD hands the pager to NEW for DATE.", "On DATE, NEW is on call instead of OLD.")
			r.swaps[day] = strings.NewReplacer("NEW", cover.firstName, "OLD", planned.firstName, "DATE", s.spokenDate(day)).Replace(wording)
			r.notes = append(r.notes, r.swaps[day])
		}
	}
	r.planned, r.onCall = append(r.planned, planned), append(r.onCall, onCall)
}

func (s *Site) isOnCall(p *person, at sim.Time) bool {
	day := s.dayOf(at, s.office.zone)
	return day >= 0 && day < len(s.rota.onCall) && s.rota.onCall[day] == p
}

func (s *Site) onCallRow(day int) string {
	return s.date(day) + " " + utc(s.noonOf(day)).Format("Mon") + "  " + s.rota.planned[day].login
}

// onCallLine is the rota's last word on who is on call at a time.
func (s *Site) onCallLine(at sim.Time) string {
	day := s.dayOf(at, s.office.zone)
	if note, swapped := s.rota.swaps[day]; swapped {
		return note
	}
	return s.onCallRow(day)
}

func (s *Site) writeRota() {
	lines := []string{"On call, from midnight to midnight at the office"}
	for day := range s.rota.planned {
		lines = append(lines, s.onCallRow(day))
	}
	lines = slices.Concat(
		lines,
		[]string{"", "Leave, both days included"}, slices.Sorted(slices.Values(s.rota.bookings)),
		[]string{"", "Changes to the above"}, draw.Shuffled(s.source.Stream("rota notes"), s.rota.notes),
	)
	s.writeRecord(RotaPath, s.End-sim.Day, strings.Join(lines, "\n")+"\n")
}
