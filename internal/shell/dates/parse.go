// Package dates reads and writes times as GNU date does, with no clock and no zone of the machine's.
package dates

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxTextBytes = 200

// ErrNoNow means that a date is relative, and nobody knows when the files were collected.
var ErrNoNow = errors.New("the present time of this evidence is not known; give a whole date, with its year")

// dateParts gathers the items of a date.
type dateParts struct {
	year, month, day            int
	hour, minute, second, nanos int
	hasClock                    bool
	zone                        *time.Location
	// The shifts are applied last.
	years, months, days int
	shift               time.Duration
}

const (
	monthName = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
	offset    = `([+-])(\d\d?)(?::?(\d\d))?\b`
)

// items are tried in order at each place in the text.
var items = []struct {
	pattern *regexp.Regexp
	read    func(r *dateParts, groups []string)
}{
	{item(`(\d{4})[-/](\d\d?)[-/](\d\d?)t?`), func(r *dateParts, g []string) { r.setDate(g[1], g[2], g[3]) }},
	{item(`(\d{4})(\d\d)(\d\d)(?:t|\b)`), func(r *dateParts, g []string) { r.setDate(g[1], g[2], g[3]) }},
	{item(`(\d\d?)/(\d\d?)/(\d{4})`), func(r *dateParts, g []string) { r.setDate(g[3], g[1], g[2]) }},
	{item(`(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: *([ap])m\b)?(?: *` + offset + `)?`), (*dateParts).setClock},
	{item(`([+-]? *\d+|next|last)? *(year|month|week|day|hour|minute|min|second|sec)s?\b( +ago)?`), (*dateParts).addShift},
	{item(`(\d\d?)[ -]*` + monthName + `(?:-(\d{4}))?`), func(r *dateParts, g []string) { r.setDate(g[3], g[2], g[1]) }},
	{item(monthName + ` *(\d\d?)\b`), func(r *dateParts, g []string) { r.setDate("", g[1], g[2]) }},
	{item(`(\d{4})\b`), func(r *dateParts, g []string) { r.year = number(g[1]) }},
	{item(`yesterday`), func(r *dateParts, _ []string) { r.days-- }},
	{item(`tomorrow`), func(r *dateParts, _ []string) { r.days++ }},
	{item(`now|today|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*`), func(*dateParts, []string) {}},
	{item(`(z|utc|gmt|bst|ces?t|ees?t|msk|ist|sgt|jst|kst|[ecmp][sd]t)\b`), func(r *dateParts, g []string) {
		r.zone = time.FixedZone("", zoneMinutes[g[1]]*60)
	}},
}

var zoneMinutes = map[string]int{
	"bst": 60, "cet": 60, "cest": 120, "eet": 120, "eest": 180, "msk": 180, "ist": 330, "sgt": 480, "jst": 540, "kst": 540,
	"est": -300, "edt": -240, "cst": -360, "cdt": -300, "mst": -420, "mdt": -360, "pst": -480, "pdt": -420,
}

func item(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) }

// number gives 0 for a group that is absent.
func number(digits string) int {
	value, _ := strconv.Atoi(strings.ReplaceAll(digits, " ", ""))
	return value
}

func nanoseconds(fraction string) int { return number((fraction + "000000000")[:9]) }

func (r *dateParts) setDate(year, month, day string) {
	r.month, r.day = number(month), number(day)
	if at := strings.Index("jan feb mar apr may jun jul aug sep oct nov dec", month); at >= 0 {
		r.month = at/4 + 1
	}
	if year != "" {
		r.year = number(year)
	}
}

func (r *dateParts) setClock(g []string) {
	r.hour, r.minute, r.second, r.nanos, r.hasClock = number(g[1]), number(g[2]), number(g[3]), nanoseconds(g[4]), true
	if g[5] != "" {
		r.hour %= 12
	}
	if g[5] == "p" {
		r.hour += 12
	}
	if g[6] != "" {
		r.zone = time.FixedZone("", number(g[6]+"1")*(3600*number(g[7])+60*number(g[8])))
	}
}

func (r *dateParts) addShift(g []string) {
	count := number(g[1])
	switch g[1] {
	case "", "next":
		count = 1
	case "last":
		count = -1
	}
	if g[3] != "" {
		count = -count
	}
	switch g[2] {
	case "year":
		r.years += count
	case "month":
		r.months += count
	case "week":
		r.days += 7 * count
	case "day":
		r.days += count
	case "hour":
		r.shift += time.Duration(count) * time.Hour
	case "minute", "min":
		r.shift += time.Duration(count) * time.Minute
	default:
		r.shift += time.Duration(count) * time.Second
	}
}

var epoch = regexp.MustCompile(`^@(-?\d{1,15})(?:\.(\d+))?$`)

// Parse reads what date -d takes. What the text leaves out comes from now, and from its zone.
func Parse(text string, now time.Time) (time.Time, error) {
	invalid := fmt.Errorf("invalid date '%.80s'", text)
	rest := strings.ToLower(strings.TrimSpace(text))
	if len(text) > maxTextBytes {
		return time.Time{}, invalid
	}
	if groups := epoch.FindStringSubmatch(rest); groups != nil {
		return time.Unix(int64(number(groups[1])), int64(nanoseconds(groups[2]))).In(now.Location()), nil
	}
	r := dateParts{zone: now.Location()}
	for rest != "" {
		before := len(rest)
		for _, known := range items {
			if groups := known.pattern.FindStringSubmatch(rest); groups != nil {
				known.read(&r, groups)
				rest = strings.TrimLeft(rest[len(groups[0]):], " ,\t")
				break
			}
		}
		if len(rest) == before {
			return time.Time{}, invalid
		}
	}
	if now.IsZero() && (r.year == 0 || r.month == 0) {
		return time.Time{}, ErrNoNow
	}
	r.complete(now.In(r.zone))
	at := time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, r.second, r.nanos, r.zone)
	if rolledOver := int(at.Month()) != r.month || at.Day() != r.day || at.Minute() != r.minute; rolledOver {
		return time.Time{}, invalid
	}
	return at.AddDate(r.years, r.months, r.days).Add(r.shift).In(now.Location()), nil
}

func (r *dateParts) complete(now time.Time) {
	if r.year == 0 {
		r.year = now.Year()
	}
	if r.month != 0 || r.day != 0 {
		return
	}
	r.month, r.day = int(now.Month()), now.Day()
	if !r.hasClock {
		r.hour, r.minute, r.second, r.nanos = now.Hour(), now.Minute(), now.Second(), now.Nanosecond()
	}
}
