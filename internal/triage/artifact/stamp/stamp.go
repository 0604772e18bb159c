// Package stamp reads the date and time that start a line of a system log, and supplies what they leave out.
package stamp

import (
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/month"
)

const shortest = len("Jan 2 15:04:05")

// Stamp is the start of a line. A traditional one has no year and no zone.
type Stamp struct {
	year, day, hour, minute, second, nanos int
	month                                  time.Month
	// offset is in seconds east of UTC, if zoned.
	offset int
	zoned  bool
	// unordered is set for a date such as 03/06/2024, whose month and day may be the other way round.
	unordered bool

	// Structured is set for RFC 5424.
	Structured bool
	// Custom is set for a layout that no syslog daemon has by default, and that other programs use too.
	Custom bool
	// Priority is the number of a leading <38>, or -1.
	Priority int
}

// Cut reads the stamp that a line starts with.
func Cut(line string) (s Stamp, rest string, ok bool) {
	s.Priority = -1
	if rest, ok = s.cutTraditional(line); ok {
		return s, rest, true
	}
	if strings.HasPrefix(line, "<") {
		digits, after, _ := strings.Cut(line[1:], ">")
		s.Priority = number(digits)
		if s.Priority < 0 {
			return s, "", false
		}
		line, s.Structured = strings.CutPrefix(after, "1 ")
	}
	if len(line) < shortest {
		return s, "", false
	}
	if line[0] == '[' {
		s.Custom = true
		rest, ok = s.cutAnyForm(line[1:])
		rest = s.cutZoneName(rest)
		ok = ok && strings.HasPrefix(rest, "]")
		rest = strings.TrimPrefix(rest, "]")
	} else {
		rest, ok = s.cutAnyForm(line)
	}
	for rest != "" && (rest[0] == ' ' || rest[0] == ':' || rest[0] == '\t') {
		rest = rest[1:]
	}
	return s, rest, ok
}

// cutTraditional is a short cut for "Mar  4 10:00:01 " before a host's name, which most lines have.
func (s *Stamp) cutTraditional(line string) (rest string, ok bool) {
	const length = len("Jan _2 15:04:05 ")
	if len(line) <= length || line[3] != ' ' || line[6] != ' ' || line[9] != ':' || line[12] != ':' || line[15] != ' ' || line[length] < 'a' {
		return "", false
	}
	if s.month, rest, ok = month.Cut(line); !ok || len(rest) != len(line)-3 {
		return "", false
	}
	if s.day = twoDigits(line[4], line[5]); line[4] == ' ' {
		s.day = twoDigits('0', line[5])
	}
	s.hour, s.minute, s.second = twoDigits(line[7], line[8]), twoDigits(line[10], line[11]), twoDigits(line[13], line[14])
	return line[length:], s.valid()
}

// twoDigits is -1 for anything else.
func twoDigits(tens, units byte) int {
	if !isDigit(tens) || !isDigit(units) {
		return -1
	}
	return int(tens-'0')*10 + int(units-'0')
}

func (s *Stamp) cutAnyForm(text string) (rest string, ok bool) {
	if rest, ok = s.cutDateAndTime(text); ok {
		return rest, true
	}
	if rest, ok = s.cutSeconds(text); ok {
		return rest, true
	}
	if rest, ok = s.cutTAI64N(text); ok {
		return rest, true
	}
	return s.cutWithWeekday(text)
}

func (s *Stamp) cutDateAndTime(text string) (rest string, ok bool) {
	if len(text) < shortest {
		return "", false
	}
	s.year = 0
	s.unordered = false
	if rest, ok = s.cutDate(text); !ok || len(rest) < len("15:04:05") || rest[2] != ':' || rest[5] != ':' {
		return "", false
	}
	s.hour, s.minute, s.second = twoDigits(rest[0], rest[1]), twoDigits(rest[3], rest[4]), twoDigits(rest[6], rest[7])
	if !s.valid() {
		return "", false
	}
	return s.cutZone(s.cutHalfOfDay(s.cutFraction(rest[8:]))), true
}

func (s *Stamp) valid() bool {
	month, day := int(s.month), s.day
	if s.unordered && month > day {
		month, day = day, month
	}
	validDate := s.year >= 0 && month >= 1 && month <= 12 && day >= 1 && day <= 31
	return validDate && uint(s.hour) < 24 && uint(s.minute) < 60 && uint(s.second) <= 60
}

// cutWithWeekday reads "Mon Mar  4 10:00:00 2024", and journalctl's "Mon 2024-03-04 10:00:00 CET".
func (s *Stamp) cutWithWeekday(text string) (rest string, ok bool) {
	weekday, text, _ := strings.Cut(text, " ")
	if !mayBeWeekday(weekday) {
		return "", false
	}
	if rest, ok = s.cutDateAndTime(strings.TrimLeft(text, " ")); !ok {
		return "", false
	}
	rest = s.cutZoneName(rest)
	if s.year != 0 {
		return rest, true
	}
	s.year, rest = cutNumber(strings.TrimPrefix(rest, " "))
	return rest, s.year > 1000
}

// cutSeconds reads journalctl's "1709546400.000000".
func (s *Stamp) cutSeconds(text string) (rest string, ok bool) {
	if len(text) < shortest || text[10] != '.' {
		return "", false
	}
	seconds, err := strconv.ParseUint(text[:10], 10, 64)
	if err != nil {
		return "", false
	}
	s.setUnix(int64(seconds))
	return s.cutFraction(text[10:]), true
}

// cutTAI64N reads the "@4000000065e59baa00000000" of daemontools, runit and s6: seconds and nanoseconds in hexadecimal.
func (s *Stamp) cutTAI64N(text string) (rest string, ok bool) {
	// daemontools and runit put TAI ten seconds ahead of the system's clock, whatever the leap seconds since.
	const digits, ahead = 8, 10
	text, ok = strings.CutPrefix(text, "@40000000")
	if !ok || len(text) < 2*digits {
		return "", false
	}
	both, err := strconv.ParseUint(text[:2*digits], 16, 64)
	seconds, nanos := both>>32, both&(1<<32-1)
	if err != nil || nanos >= uint64(time.Second) {
		return "", false
	}
	s.setUnix(int64(seconds) - ahead)
	s.nanos = int(nanos)
	s.Custom = true
	return text[2*digits:], true
}

func (s *Stamp) setUnix(seconds int64) {
	at := time.Unix(seconds, 0).UTC()
	s.year, s.month, s.day = at.Date()
	s.hour, s.minute, s.second = at.Clock()
	s.zoned = true
}

func (s *Stamp) cutFraction(rest string) string {
	if len(rest) < 2 || rest[0] != '.' && rest[0] != ',' || !isDigit(rest[1]) {
		return rest
	}
	i := 1
	for scale := 100_000_000; i < len(rest) && isDigit(rest[i]); i, scale = i+1, scale/10 {
		s.nanos += int(rest[i]-'0') * scale
	}
	return rest[i:]
}

func (s *Stamp) cutHalfOfDay(rest string) string {
	if len(rest) < len(" AM ") || rest[2] != 'M' || rest[3] != ' ' && rest[3] != ']' {
		return rest
	}
	switch rest[:3] {
	case " AM":
		s.hour %= 12
	case " PM":
		s.hour = s.hour%12 + 12
	default:
		return rest
	}
	return rest[3:]
}

// Zoned reports whether the stamp names its zone.
func (s Stamp) Zoned() bool { return s.zoned }

// Near returns the time of a stamp. What it leaves open is settled so as to come closest to another time.
func (s Stamp) Near(other time.Time, clock artifact.Clock) time.Time {
	var readings []Stamp
	switch {
	case s.year == 0:
		for year := other.Year() - 1; year <= other.Year()+1; year++ {
			s.year = year
			readings = append(readings, s)
		}
	case s.unordered && s.month > 12:
		readings = []Stamp{s.swapped()}
	case s.unordered && s.day <= 12:
		readings = []Stamp{s, s.swapped()}
	default:
		readings = []Stamp{s}
	}
	var best time.Time
	for i, reading := range readings {
		at := reading.minuteIn(clock).Add(s.seconds())
		if i == 0 || at.Sub(other).Abs() < best.Sub(other).Abs() {
			best = at
		}
	}
	return best
}

func (s Stamp) swapped() Stamp {
	s.month, s.day = time.Month(s.day), int(s.month)
	return s
}

func (s *Stamp) seconds() time.Duration {
	return time.Duration(s.second)*time.Second + time.Duration(s.nanos)
}

// minuteIn returns the start of the minute of a stamp that has a year.
func (s *Stamp) minuteIn(clock artifact.Clock) time.Time {
	if s.zoned {
		return time.Date(s.year, s.month, s.day, s.hour, s.minute, -s.offset, 0, time.UTC)
	}
	return clock.Local(s.year, s.month, s.day, s.hour, s.minute, 0, 0)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// number is -1 for anything but a few digits.
func number(digits string) int {
	n, rest := cutNumber(digits)
	if rest != "" {
		return -1
	}
	return n
}

// cutNumber reads up to four digits, and gives -1 if there are none.
func cutNumber(text string) (n int, rest string) {
	i := 0
	for ; i < len(text) && i < 4 && isDigit(text[i]); i++ {
		n = n*10 + int(text[i]-'0')
	}
	if i == 0 {
		return -1, text
	}
	return n, text[i:]
}
