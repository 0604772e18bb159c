package grader

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// A discrepancy is proved by its ctime.
	discrepancy = regexp.MustCompile(`^(?:MTIME ?[=:].*?[ ,;])?CTIME ?[=:] ?(.+?)(?:(?: VS\.?|[,;])? MTIME ?[=:].*)?$`)

	// The groups are the year; month and day, week and weekday, or day of the year; hour,
	// minute, second and fraction; and the zone's sign, hours and minutes.
	iso8601 = regexp.MustCompile(`^(\d{4})-?(?:(\d\d)-?(\d\d)|W(\d\d)-?([1-7])|(\d{3}))` +
		`[T ](\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?(?:Z|UTC|GMT|([+-])(\d\d)(?::?(\d\d))?)?$`)
)

// parseEventTime reads a date and time in any ISO 8601 form, or a discrepancy's ctime.
// No zone means UTC.
func parseEventTime(text string) (time.Time, bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, true
	}
	text = strings.ToUpper(text)
	if proof := discrepancy.FindStringSubmatch(text); proof != nil {
		text = proof[1]
	}
	groups := iso8601.FindStringSubmatch(text)
	if groups == nil {
		return time.Time{}, false
	}
	number := func(group int) int {
		n, _ := strconv.Atoi(groups[group]) // an absent group counts as 0
		return n
	}

	year := number(1)
	var (
		date   time.Time
		exists bool
	)
	switch {
	case groups[2] != "":
		date = time.Date(year, time.Month(number(2)), number(3), 0, 0, 0, 0, time.UTC)
		exists = int(date.Month()) == number(2) && date.Day() == number(3)
	case groups[4] != "":
		// Week 1 is the week that holds 4 January.
		fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
		date = fourth.AddDate(0, 0, 7*(number(4)-1)+number(5)-1-(int(fourth.Weekday())+6)%7)
		weekYear, _ := date.ISOWeek()
		exists = weekYear == year
	default:
		date = time.Date(year, time.January, number(6), 0, 0, 0, 0, time.UTC)
		exists = date.Year() == year
	}
	if !exists || number(7) > 24 || number(8) > 59 || number(9) > 60 {
		return time.Time{}, false
	}

	nanos, _ := strconv.Atoi((groups[10] + "000000000")[:9])
	zone := number(12)*3600 + number(13)*60
	if groups[11] == "-" {
		zone = -zone
	}
	seconds := number(7)*3600 + number(8)*60 + number(9) - zone
	return date.Add(time.Duration(seconds)*time.Second + time.Duration(nanos)), true
}
