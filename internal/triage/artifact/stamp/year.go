package stamp

import (
	"regexp"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const (
	// slack allows for a clock that was set back, and for a wrong zone.
	slack = 48 * time.Hour
	// Times within aMonth of each other are unlikely to be so by chance.
	aMonth = 31 * 24 * time.Hour
)

// rotatedOn finds the date that logrotate puts in a name, as in secure-20240304.
var rotatedOn = regexp.MustCompile(`[.-]((?:19|20)\d\d)-?(\d\d)-?(\d\d)(?:\.|$)`)

// lastYear dates the last yearless line. The one after it has a year, if there is one.
func lastYear(in *artifact.Input, last, next Stamp) (year int, reason string) {
	if in.Clock.Year != 0 {
		return in.Clock.Year, "as --year says"
	}
	// latest returns the last time that the line's date came round, up to a limit.
	latest := func(limit time.Time) time.Time {
		for year := limit.Year() + 1; ; year-- {
			if at := in.Clock.Local(year, last.month, last.day, last.hour, last.minute, 0, 0); !at.After(limit) {
				return at.In(in.Clock.Zone)
			}
		}
	}
	nearest := func(to time.Time) time.Time { return latest(to.AddDate(0, 6, 0)) }
	if next.year > 1980 {
		return latest(next.minuteIn(in.Clock).Add(slack)).Year(), "by the dated line that follows it"
	}
	if date := rotatedOn.FindStringSubmatch(in.File.Name()); date != nil {
		if rotated, err := time.Parse("20060102", date[1]+date[2]+date[3]); err == nil {
			return latest(rotated.Add(slack)).Year(), "by the date in the file's name"
		}
	}
	modified := in.File.Modified
	dated := modified.Year() > 1980
	byFile := guess{from: modified, at: latest(modified.Add(slack))}
	if dated && !in.File.Host.CopiedTimes && byFile.distance() < slack {
		return byFile.at.Year(), "by the file's modification time"
	}
	if seen := in.Clock.LastSeen; !seen.IsZero() && (!dated || in.File.Host.CopiedTimes) {
		return nearest(seen).Year(), "by the host's login records"
	}
	if in.Clock.LastDated != nil {
		seen, path := in.Clock.LastDated()
		if byLog := (guess{from: seen, at: nearest(seen)}); path != "" && (!dated || byLog.beats(byFile)) {
			return byLog.at.Year(), "by the dates in " + path + "; give --year if that is wrong"
		}
	}
	if dated {
		return byFile.at.Year(), "by the file's modification time, which may be that of a copy; give --year if that is wrong"
	}
	return latest(in.Clock.Now).Year(), "by today's date, since the file has no time of its own; give --year if that is wrong"
}

// guess is a time for the last line, and the known time that it was taken from.
type guess struct{ from, at time.Time }

func (g guess) distance() time.Duration { return g.from.Sub(g.at).Abs() }

// beats weighs another log against the file's own time. That log may just have been idle, as a package log
// often is, so it wins only by ending at about the same date, or if the file's time is far from both.
func (g guess) beats(byFile guess) bool {
	if g.distance() < aMonth {
		return g.distance() < byFile.distance()
	}
	return byFile.distance() > aMonth && byFile.at.After(g.from.AddDate(1, 0, 0))
}
