package stamp

import (
	"cmp"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// order is how a file writes a date such as 03/06/2024.
type order int

const (
	unknownOrder order = iota
	monthFirst
	dayFirst
)

// order is known if one of the two numbers cannot be a month.
func (s *Stamp) order() order {
	switch {
	case s.month > 12:
		return dayFirst
	case s.day > 12:
		return monthFirst
	}
	return unknownOrder
}

func (c *Calendar) hasDayFirst(s Stamp) bool {
	if c.order == unknownOrder {
		c.order = c.findOrder()
	}
	return cmp.Or(s.order(), c.order) == dayFirst
}

// findOrder looks through the whole file, even if only a part of it is being read.
func (c *Calendar) findOrder() (found order) {
	var first, last Stamp
	scan := artifact.Parser{Parse: func(in *artifact.Input) error {
		return in.Lines(func(line artifact.Line) bool {
			if s, _, ok := c.find(line.Text); ok && s.unordered {
				first = cmp.Or(first, s)
				last = s
				found = s.order()
			}
			return found == unknownOrder
		})
	}}
	scan.Run(c.in.Context(), c.in.File, c.in.Clock, nil)
	if found != unknownOrder {
		return found
	}
	if c.misfit(first.swapped(), last.swapped()) < c.misfit(first, last) {
		c.in.Assumption = "Its dates do not show whether the day or the month comes first. The day was taken to."
		return dayFirst
	}
	c.in.Assumption = "Its dates do not show whether the day or the month comes first. The month was taken to."
	return monthFirst
}

// misfit is least for the reading in which the file spans the shortest time or, if it is of one day, ends nearest to its last change.
func (c *Calendar) misfit(first, last Stamp) time.Duration {
	end := last.minuteIn(c.in.Clock)
	if first.month == last.month && first.day == last.day {
		return c.in.File.Modified.Sub(end).Abs()
	}
	return end.Sub(first.minuteIn(c.in.Clock)).Abs()
}
