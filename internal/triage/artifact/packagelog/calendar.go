package packagelog

import (
	"fmt"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// slack allows for a clock that was set back, and for a wrong zone.
const slack = 48 * time.Hour

// calendar gives years to yum's lines. They may be months apart, so any real step back is a new year.
type calendar struct {
	year     int
	previous *time.Time
}

func (c *calendar) advance(yearless time.Time) (year int) {
	if c.previous != nil && c.previous.Sub(yearless) > slack {
		c.year++
	}
	c.previous = &yearless
	return c.year
}

// rewound returns the calendar for a file's first line, given one that ran from year 0 to its last.
func (c *calendar) rewound(in *artifact.Input) calendar {
	if c.previous == nil {
		return calendar{}
	}
	year, reason := in.Clock.Year, "as --year says"
	if year == 0 {
		limit, dated := in.File.Modified, in.File.Modified.Year() > 1980
		reason = "by the file's modification time"
		if !in.Clock.LastSeen.IsZero() && (!dated || in.File.Host.CopiedTimes) {
			limit, reason = in.Clock.LastSeen, "by the host's login records"
		} else if !dated {
			limit, reason = in.Clock.Now, "by today's date, since the file has no time of its own"
		}
		limit, reason = limit.Add(slack), reason+"; give --year if that is wrong"
		if year = limit.In(in.Clock.Zone).Year(); inYear(in.Clock, year, *c.previous).After(limit) {
			year--
		}
	}
	in.Assumption = fmt.Sprintf("The timestamps have no year. The last line was taken to be from %d, %s.", year, reason)
	return calendar{year: year - c.year}
}
