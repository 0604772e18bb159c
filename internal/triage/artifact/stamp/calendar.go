package stamp

import (
	"fmt"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// Calendar dates the lines of one file. It finds the year of the last yearless line, and counts back
// by the times that the months start over.
type Calendar struct {
	in *artifact.Input
	// find is how the file's lines give up their stamps.
	find func(line string) (s Stamp, rest string, ok bool)
	// year is that of the latest yearless stamp.
	year     int
	yearless Stamp
	order    order
	// The start of the previous line's hour is kept, since looking up a zone is the slow part of a line.
	previous Stamp
	hour     time.Time
	problem  string
}

// NewCalendar takes the function that finds a line's stamp, such as Cut.
func NewCalendar(in *artifact.Input, find func(line string) (s Stamp, rest string, ok bool)) *Calendar {
	return &Calendar{in: in, find: find}
}

// Place sets a record's time, and notes a date that does not exist. Stamps must come in the file's order.
func (c *Calendar) Place(r *artifact.Record, s Stamp) {
	r.Time = c.Time(s)
	if c.problem != "" {
		r.Extra = append(r.Extra, artifact.Field{Name: "date_problem", Value: c.problem})
	}
}

// Time is as Place, for a parser that has no record yet.
func (c *Calendar) Time(s Stamp) time.Time {
	if !s.sameHour(&c.previous) {
		c.startHour(s)
	}
	return c.hour.Add(time.Duration(s.minute)*time.Minute + s.seconds())
}

func (s *Stamp) sameHour(other *Stamp) bool {
	sameDay := s.day == other.day && s.month == other.month && s.year == other.year && s.unordered == other.unordered
	return sameDay && s.hour == other.hour && s.offset == other.offset && s.zoned == other.zoned
}

func (c *Calendar) startHour(s Stamp) {
	c.previous = s
	s.minute = 0
	if s.unordered && c.hasDayFirst(s) {
		s = s.swapped()
	}
	if s.year == 0 {
		if c.yearless.month == 0 {
			c.year = c.firstYear()
		}
		c.year += yearsBetween(c.yearless, s)
		c.yearless = s
		s.year = c.year
	}
	c.hour = s.minuteIn(c.in.Clock)
	c.problem = ""
	if s.day > 28 && time.Date(s.year, s.month, s.day, 0, 0, 0, 0, time.UTC).Day() != s.day {
		c.problem = fmt.Sprintf("%d has no %s %d", s.year, s.month, s.day)
	}
}

// yearsBetween allows for lines that are a little out of order, at the turn of a year too.
func yearsBetween(before, after Stamp) int {
	switch {
	case before.month-after.month >= 2:
		return 1
	case before.month == time.January && before.day <= 2 && after.month == time.December && after.day >= 30:
		return -1
	}
	return 0
}

func (c *Calendar) firstYear() int {
	var last, next Stamp
	var day string
	turns := 0
	scan := *c.in // a copy, so that nothing is counted twice
	// An error here comes again, and is reported, when the lines are read in earnest.
	_ = scan.Lines(func(line artifact.Line) bool {
		start := line.Text[:min(len(line.Text), len("<191>Jan 02"))]
		if start == day {
			return true
		}
		if s, _, ok := c.find(line.Text); ok && s.year == 0 {
			turns += yearsBetween(last, s)
			last = s
			next.year = 0
			if startsWithDate := !s.Custom && line.Text[0] != '{'; startsWithDate {
				day = start
			}
		} else if ok && next.year == 0 && !s.unordered {
			next = s
			day = ""
		}
		return true
	})
	year, reason := lastYear(c.in, last, next)
	c.in.Assumption = fmt.Sprintf("The timestamps have no year. The last line was taken to be from %d, %s.", year, reason)
	return year - turns
}
