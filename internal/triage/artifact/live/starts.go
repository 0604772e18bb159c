package live

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/month"
)

// startClock dates the rows of ps. Most of its columns give a start only as seen from the time of the listing.
type startClock struct {
	in *artifact.Input
	// listed is zero if nothing shows when the listing was made.
	listed time.Time
}

func newStartClock(in *artifact.Input) startClock {
	c := startClock{in: in}
	// UAC saves what date prints beside a listing.
	if date := in.File.Host.Stat(path.Join(path.Dir(in.File.Path), "date_before_"+in.File.Name())); date != nil {
		head, _ := date.Head(100)
		if words := strings.Fields(string(head)); len(words) == 6 {
			c.listed = c.fullDate(append(words[:4], words[5]))
		}
	}
	if c.listed.IsZero() && c.showsOwnTime() {
		c.listed = in.File.Modified
	}
	return c
}

var ownRow = regexp.MustCompile(`(?m) (\d\d:\d\d) +(?:\S+ +)?\d+:\d\d(?::\d\d)? +(?:[|\\_ ]+ )?(?:/\S+/)?ps\b`)

// showsOwnTime reports whether the file was last written in the minute that ps gives for its own start.
// If not, the file's time is that of a copy.
func (c startClock) showsOwnTime() bool {
	const reach = 4 << 20
	head, _ := c.in.File.Head(int(min(reach, c.in.File.Size)))
	written := c.in.File.Modified.In(c.in.Clock.Zone)
	for _, row := range ownRow.FindAllSubmatch(head, 100) {
		if start := string(row[1]); start == written.Format("15:04") || start == written.Add(-5*time.Second).Format("15:04") {
			return true
		}
	}
	return false
}

func (c startClock) date(r *artifact.Record, cells map[string]string) {
	if r.Time = c.fullDate(strings.Fields(cells["STARTED"])); !r.Time.IsZero() || c.listed.IsZero() {
		return
	}
	if age, ok := elapsed(cells["ELAPSED"]); ok {
		r.Time = c.listed.Add(-age).UTC()
	} else {
		r.Time = c.withinADay(cmp.Or(cells["START"], cells["STIME"], cells["STARTED"]))
	}
	if !r.Time.IsZero() {
		r.TimeIs = "Started, to the minute"
		addField(r, artifact.RoughStartField, true)
	}
}

// fullDate reads a weekday, a month and a day in either order, a time and a year.
func (c startClock) fullDate(words []string) time.Time {
	if len(words) != 5 {
		return time.Time{}
	}
	name, day := words[1], number(words[2])
	if day == 0 {
		name, day = words[2], number(words[1])
	}
	m, _, known := month.Cut(name + " ")
	clock, err := time.Parse("15:04:05 2006", words[3]+" "+words[4])
	if !known || err != nil || day == 0 || day > 31 {
		return time.Time{}
	}
	return c.in.Clock.Local(clock.Year(), m, day, clock.Hour(), clock.Minute(), clock.Second(), 0)
}

// withinADay reads a time of day, which ps gives for what started in the last 24 hours.
func (c startClock) withinADay(text string) time.Time {
	clock, err := time.Parse("15:04", text[:min(len(text), len("15:04"))])
	if err != nil {
		return time.Time{}
	}
	year, m, day := c.listed.In(c.in.Clock.Zone).Date()
	if at := c.in.Clock.Local(year, m, day, clock.Hour(), clock.Minute(), 0, 0); !at.After(c.listed) {
		return at
	}
	return c.in.Clock.Local(year, m, day-1, clock.Hour(), clock.Minute(), 0, 0)
}

var elapsedTime = regexp.MustCompile(`^(?:(?:(\d{1,4})-)?(\d\d):)?(\d\d):(\d\d)$`)

func elapsed(text string) (age time.Duration, ok bool) {
	groups := elapsedTime.FindStringSubmatch(text)
	if groups == nil {
		return 0, false
	}
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		age += time.Duration(number(groups[i+1])) * unit
	}
	return age, true
}
