package artifact

import "time"

// Clock is what is needed to place a host's local and yearless times.
type Clock struct {
	// Zone is never nil.
	Zone *time.Location
	// Year is that of each yearless file's last line, if the analyst gave one.
	Year int
	// LastSeen is the time of the host's newest login record, or zero.
	LastSeen time.Time
	// LastDated returns the newest time in the host's logs that have years, and the path of that log, which is
	// empty if there is none. It reads them when first called. It may be nil.
	LastDated func() (at time.Time, path string)
	// Now is the last resort for a year.
	Now time.Time
}

// Local reads a time on the host's wall clock.
func (c Clock) Local(year int, month time.Month, day, hour, minute, second, nanos int) time.Time {
	return time.Date(year, month, day, hour, minute, second, nanos, c.Zone).UTC()
}
