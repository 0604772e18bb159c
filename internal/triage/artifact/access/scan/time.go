// Package scan picks times, numbers and JSON out of web and network logs, mostly without allocating.
package scan

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/month"
)

// Number reads up to 18 digits, and is -1 for anything else.
func Number(digits string) (n int64) {
	if digits == "" || len(digits) > 18 {
		return -1
	}
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return -1
		}
		n = n*10 + int64(digit)
	}
	return n
}

// CutTime reads the time that a text starts with: 02/Jan/2006:15:04:05 in any language, ISO 8601, 2006/01/02 15:04:05
// or Mon Jan  2 15:04:05 2006. One that names no zone is in the given one.
func CutTime(text string, zone *time.Location) (at time.Time, rest string, ok bool) {
	if len(text) < len("2006-01-02T15:04:05") {
		return at, "", false
	}
	var year, month, day int64
	yearLast := false
	switch {
	case text[2] == '/' || text[2] == '-':
		day = Number(text[:2])
		month, year, rest = cutMonthAndYear(text[3:], text[2])
	case (text[4] == '-' || text[4] == '/') && text[7] == text[4] && (text[10] == 'T' || text[10] == ' '):
		year, month, day, rest = Number(text[:4]), Number(text[5:7]), Number(text[8:10]), text[11:]
	case text[3] == ' ' && text[7] == ' ' && text[10] == ' ':
		month, day, rest, yearLast = monthOf(text[4:8]), Number(strings.TrimPrefix(text[8:10], " ")), text[11:], true
	}
	if len(rest) < 8 || rest[2] != ':' || rest[5] != ':' {
		return at, "", false
	}
	hour, minute, second := Number(rest[:2]), Number(rest[3:5]), Number(rest[6:8])
	nanos, rest := cutFraction(rest[8:])
	if yearLast && len(rest) >= 5 {
		year, rest = Number(rest[1:5]), rest[5:]
	}
	if year < 1000 || month < 1 || month > 12 || day < 1 || uint64(hour) > 23 || uint64(minute) > 59 || uint64(second) > 60 ||
		day > 28 && int64(time.Date(int(year), time.Month(month)+1, 0, 0, 0, 0, 0, time.UTC).Day()) < day {
		return at, "", false
	}
	if east, after, zoned := cutZone(rest); zoned {
		second, rest, zone = second-east, after, time.UTC
	}
	return time.Date(int(year), time.Month(month), int(day), int(hour), int(minute), int(second), int(nanos), zone).UTC(), rest, true
}

// Time reads a value that is one of CutTime's, or a count of seconds, or of thousandths, millionths
// or billionths of one, since 1970.
func Time(text string, zone *time.Location) (time.Time, bool) {
	whole, _, _ := strings.Cut(text, ".")
	seconds := Number(whole[:min(len(whole), 10)])
	if seconds < 0 {
		at, _, ok := CutTime(text, zone)
		return at, ok
	}
	nanos, rest := cutFraction(text[len(whole):])
	if len(whole) > 10 {
		nanos, rest = cutFraction("." + whole[10:])
	}
	return time.Unix(seconds, nanos).UTC(), rest == ""
}

func cutFraction(text string) (nanos int64, rest string) {
	if len(text) < 2 || text[0] != '.' && text[0] != ',' || text[1]-'0' > 9 {
		return 0, text
	}
	i := 1
	for scale := int64(100_000_000); i < len(text) && text[i]-'0' <= 9; i, scale = i+1, scale/10 {
		nanos += int64(text[i]-'0') * scale
	}
	return nanos, text[i:]
}

func cutZone(text string) (east int64, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(text, "Z"); ok {
		return 0, rest, true
	}
	text = strings.TrimPrefix(text, " ")
	if len(text) < 5 || text[0] != '+' && text[0] != '-' {
		return 0, "", false
	}
	rest = strings.TrimPrefix(text[3:], ":")
	if len(rest) < 2 {
		return 0, "", false
	}
	hours, minutes := Number(text[1:3]), Number(rest[:2])
	if east = hours*3600 + minutes*60; text[0] == '-' {
		east = -east
	}
	return east, rest[2:], hours >= 0 && minutes >= 0
}

func cutMonthAndYear(text string, separator byte) (number, year int64, rest string) {
	m, rest, ok := month.Cut(text)
	rest = strings.TrimLeft(rest, " ")
	if !ok || len(rest) < len("/2006:") {
		return 0, 0, ""
	}
	endsYear := rest[5] == ':' || rest[5] == ' '
	if rest[0] != separator || !endsYear {
		return 0, 0, ""
	}
	return int64(m), Number(rest[1:5]), rest[6:]
}

func monthOf(name string) int64 {
	m, _, _ := month.Cut(name)
	return int64(m)
}
