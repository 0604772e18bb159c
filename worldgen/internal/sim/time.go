package sim

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// Time counts nanoseconds from the Unix epoch.
type Time int64

// Lengths of time.
const (
	Microsecond Time = 1e3
	Millisecond Time = 1e6
	Second      Time = 1e9
	Minute           = 60 * Second
	Hour             = 60 * Minute
	Day              = 24 * Hour
	week             = 7 * Day
)

// During draws a time from low to high, to the microsecond.
func During(dice draw.Stream, low, high Time) Time {
	return draw.Seconds(dice, low, high-Second) + Time(dice.Between(0, 999_999))*Microsecond
}

func newYear(year int) Time {
	return Time(time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC).UnixNano())
}

func (t Time) civil() time.Time { return time.Unix(0, int64(t)).UTC() }

// Floor rounds down to a whole number of units.
func (t Time) Floor(unit Time) Time { return t - t%unit }

// String gives whole seconds in UTC, as in 2025-11-14T03:22:17Z.
func (t Time) String() string { return string(t.AppendUTC(make([]byte, 0, 20))) }

// AppendUTC appends what String gives.
func (t Time) AppendUTC(text []byte) []byte {
	year, month, day := t.civil().Date()
	text = appendDigits(append(appendDigits(text, year, 4), '-'), int(month), 2)
	text = appendDigits(append(text, '-'), day, 2)
	return append(t.appendClock(append(text, 'T')), 'Z')
}

// Unix spells the seconds since the epoch.
func (t Time) Unix() string { return strconv.FormatInt(int64(t/Second), 10) }

func (t Time) appendClock(text []byte) []byte {
	seconds := uint32(t % Day / Second)
	h, m, s := byte(seconds/3600), byte(seconds/60%60), byte(seconds%60)
	return append(text, '0'+h/10, '0'+h%10, ':', '0'+m/10, '0'+m%10, ':', '0'+s/10, '0'+s%10)
}

func appendDigits(text []byte, n, width int) []byte {
	text = append(text, "000000"[:width]...)
	for i, rest := len(text)-1, uint32(n); rest > 0; i, rest = i-1, rest/10 {
		text[i] = byte('0' + rest%10)
	}
	return text
}

// Zone is a time zone without daylight saving, which needs no database.
type Zone struct {
	Name, Abbreviation string
	Offset             Time
}

var zones = []Zone{
	{"Etc/UTC", "UTC", 0},
	{"Etc/UTC", "UTC", 0},
	{"Asia/Tokyo", "JST", 9 * Hour},
	{"Asia/Kolkata", "IST", 5*Hour + 30*Minute},
	{"Asia/Singapore", "+08", 8 * Hour},
	{"Africa/Johannesburg", "SAST", 2 * Hour},
	{"Australia/Brisbane", "AEST", 10 * Hour},
	{"America/Phoenix", "MST", -7 * Hour},
	{"America/Sao_Paulo", "-03", -3 * Hour},
	{"America/Panama", "EST", -5 * Hour},
}

// Midnight gives the start of the local day.
func (z Zone) Midnight(t Time) Time { return (t + z.Offset).Floor(Day) - z.Offset }

// Format spells a local time in one of package time's layouts.
func (z Zone) Format(t Time, layout string) string {
	return t.civil().In(time.FixedZone(z.Abbreviation, int(z.Offset/Second))).Format(layout)
}

// tzif encodes the zone as a version 1 TZif file with one type and no transitions.
func (z Zone) tzif() string {
	file := append([]byte("TZif"), make([]byte, 32)...)
	file = binary.BigEndian.AppendUint32(file, 1)
	file = binary.BigEndian.AppendUint32(file, uint32(len(z.Abbreviation)+1))
	file = binary.BigEndian.AppendUint32(file, uint32(int32(z.Offset/Second)))
	return string(file) + "\x00\x00" + z.Abbreviation + "\x00"
}
