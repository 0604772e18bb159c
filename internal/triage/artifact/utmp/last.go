package utmp

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/month"
)

// LastParser reads what last and lastb print. The list may have been filtered or cut, so it cannot stand for a login log.
var LastParser = &artifact.Parser{
	Name: "last", Topic: artifact.System, TimeIs: "Logged",
	Matches: func(head []byte) bool { return artifact.Mostly(head, isListed) },
	Parse:   parseListed,
}

const (
	listedDay  = `(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) [A-Z][a-z]{2} +\d\d? \d\d:\d\d(?::\d\d \d{4})?`
	listedTime = listedDay + `|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:?\d\d`
	listedEnd  = `- .*\((?:(\d{1,5})\+)?(-?\d\d):(-?\d\d)\)|still logged in|still running|gone - no logout`
)

var (
	// The host comes before the time, or last with -a.
	listedLine = regexp.MustCompile(`^(.*?)\s+(` + listedTime + `)\s+(?:` + listedEnd + `)\s*(\S*)\s*$`)
	listFooter = regexp.MustCompile(`^\S+ (?:begins |has no entries)`)
	failedList = regexp.MustCompile(`(?i)lastb|btmp`)
)

func isListed(line string) bool {
	hasEnd := strings.Contains(line, " - ") || strings.Contains(line, " still ")
	return hasEnd && listedLine.MatchString(line)
}

func parseListed(in *artifact.Input) error {
	ofFailures := failedList.MatchString(in.File.Name())
	dates := listCalendar{in: in}
	return in.Lines(func(line artifact.Line) bool {
		r := artifact.Record{Offset: line.Offset, Length: line.Length(), Message: line.Text}
		groups := listedLine.FindStringSubmatch(line.Text)
		if groups != nil {
			r.Time = dates.timeOf(groups[2])
		}
		switch {
		case !r.Time.IsZero():
			readListed(&r, groups, ofFailures)
			in.Emit(&r)
		case !listFooter.MatchString(line.Text):
			in.Skip(line.Offset, "a line that is not one of last's")
		}
		return true
	})
}

func readListed(r *artifact.Record, groups []string, ofFailures bool) {
	columns := strings.Fields(groups[1])
	// A name that a client made up may have spaces in it, or be empty. A display is both terminal and host.
	terminal := len(columns) - 1
	if terminal > 0 && columns[terminal][0] == ':' && terminalName.MatchString(columns[terminal-1]) {
		terminal--
	}
	for terminal >= 0 && !terminalName.MatchString(columns[terminal]) {
		terminal--
	}
	if terminal < 0 || len(columns)-terminal > 2 {
		return // a boot, a shutdown or a change of run level
	}
	r.User, r.Terminal = strings.Join(columns[:terminal], " "), columns[terminal]
	host := groups[6]
	if terminal+1 < len(columns) {
		host = columns[terminal+1]
	}
	if host != "0.0.0.0" { // what -i prints for a local login
		r.Source = sourceOf(host)
	}
	if ofFailures || strings.HasSuffix(r.Terminal, ":notty") {
		r.Action = artifact.LoginFailed
		return
	}
	r.Action = artifact.Login
	if groups[4] != "" {
		const toEndOfMinute = 59
		minutes := (atoi(groups[3])*24+atoi(groups[4]))*60 + atoi(groups[5])
		r.Extra = []artifact.Field{{Name: "end", Value: r.Time.Unix() + int64(max(0, minutes)*60+toEndOfMinute)}}
	}
}

var terminalName = regexp.MustCompile(`^(?:pts/\d+|tty\w*|\w+:notty|ssh|ftpd?\d+|console|hvc\d+|seat\d+|:\d+)$`)

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// listCalendar dates a list's lines. Those with no year have a weekday, which few years fit.
type listCalendar struct{ in *artifact.Input }

// timeOf is zero for a date that does not exist.
func (c listCalendar) timeOf(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05-0700", time.ANSIC} {
		if at, err := time.ParseInLocation(layout, text, c.in.Clock.Zone); err == nil {
			return at.UTC()
		}
	}
	fields := strings.Fields(text)
	if len(fields) != 4 {
		return time.Time{}
	}
	m, _, known := month.Cut(fields[1] + " ")
	day := atoi(fields[2])
	clock, err := time.Parse("15:04", fields[3])
	if !known || err != nil {
		return time.Time{}
	}
	c.in.Assumption = "Its lines have no year and no seconds. Each was put in the latest year that fits its weekday."
	const calendarCycle = 28
	latest := c.latest()
	for year := latest.Year(); year > latest.Year()-calendarCycle; year-- {
		at := time.Date(year, m, day, clock.Hour(), clock.Minute(), 0, 0, c.in.Clock.Zone)
		if !at.After(latest) && at.Day() == day && at.Format("Mon") == fields[0] {
			return at.UTC()
		}
	}
	return time.Time{}
}

func (c listCalendar) latest() time.Time {
	const wrongZone = 48 * time.Hour
	switch {
	case c.in.Clock.Year != 0:
		return time.Date(c.in.Clock.Year, time.December, 31, 23, 59, 0, 0, c.in.Clock.Zone)
	case c.in.File.Modified.Year() > 1980:
		return c.in.File.Modified.Add(wrongZone)
	}
	return c.in.Clock.Now
}
