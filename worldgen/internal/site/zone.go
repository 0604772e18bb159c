package site

import (
	"time"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// zone is where people live. Its rules are written out, so that no database decides a world.
type zone struct {
	name, winter, summer string
	offset               sim.Time
	american             bool
}

var zones = []*zone{
	{"Europe/Berlin", "CET", "CEST", sim.Hour, false},
	{"Europe/London", "GMT", "BST", 0, false},
	{"America/New_York", "EST", "EDT", -5 * sim.Hour, true},
}

// sundayFrom gives the start, in UTC, of the first Sunday on or after a date.
func sundayFrom(year int, month time.Month, day int) sim.Time {
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return sim.Time(date.UnixNano()) + sim.Time((7-date.Weekday())%7)*sim.Day
}

func (z *zone) isSummer(at sim.Time) bool {
	year := utc(at).Year()
	begins, ends := sundayFrom(year, time.March, 25)+sim.Hour, sundayFrom(year, time.October, 25)+sim.Hour
	if z.american {
		begins = sundayFrom(year, time.March, 8) + 2*sim.Hour - z.offset
		ends = sundayFrom(year, time.November, 1) + sim.Hour - z.offset
	}
	return at >= begins && at < ends
}

func (z *zone) at(at sim.Time) sim.Zone {
	if z.isSummer(at) {
		return sim.Zone{Name: z.name, Abbreviation: z.summer, Offset: z.offset + sim.Hour}
	}
	return sim.Zone{Name: z.name, Abbreviation: z.winter, Offset: z.offset}
}

func (z *zone) format(at sim.Time, layout string) string { return z.at(at).Format(at, layout) }

func utc(at sim.Time) time.Time { return time.Unix(0, int64(at)).UTC() }

// Days are numbered from the site's first, and mean the same date in every zone.

func (s *Site) noonOf(day int) sim.Time { return s.Start + sim.Time(day)*sim.Day + 12*sim.Hour }

func (s *Site) midnightOf(day int, z *zone) sim.Time {
	return s.noonOf(day) - 12*sim.Hour - z.at(s.noonOf(day)).Offset
}

func (s *Site) dayOf(at sim.Time, z *zone) int {
	return int((at+z.at(at).Offset-s.Start+sim.Day)/sim.Day) - 1
}

func (s *Site) isWeekend(day int) bool {
	weekday := utc(s.noonOf(day)).Weekday()
	return weekday == time.Saturday || weekday == time.Sunday
}

func (s *Site) date(day int) string { return dateOf(s.noonOf(day)) }

func dateOf(at sim.Time) string { return utc(at).Format(time.DateOnly) }

// spokenDate is a date as people write it in a note.
func (s *Site) spokenDate(day int) string { return utc(s.noonOf(day)).Format("Monday 2 January") }
