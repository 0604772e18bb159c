package formats

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that a zone means the same on every analyst's machine

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Overrides are what the analyst says of time. The zero value says nothing.
type Overrides struct {
	Zone *time.Location
	Year int
}

// ClockOf returns a host's clock, and a sentence on where its zone came from.
func ClockOf(ctx context.Context, host *evidence.Host, given Overrides) (artifact.Clock, string) {
	zone, from := given.Zone, "as --tz says"
	if zone == nil {
		zone, from = zoneOf(host)
	}
	clock := artifact.Clock{Zone: zone, Year: given.Year, Now: time.Now()}
	if logins, parser := host.Stat("/var/log/wtmp"), Named("utmp"); logins != nil && parser != nil && given.Year == 0 {
		parser.Run(ctx, logins, clock, func(r *artifact.Record) bool {
			if r.Time.Year() > 1980 {
				clock.LastSeen = r.Time
			}
			return true
		})
	}
	clock.LastDated = sync.OnceValues(func() (time.Time, string) { return lastDated(ctx, host, zone) })
	return clock, fmt.Sprintf("Local times were read as %s, %s.", zone, from)
}

var zoneName = regexp.MustCompile(`^[A-Z][\w+/-]*$`)

func zoneOf(host *evidence.Host) (*time.Location, string) {
	named := func(name string) *time.Location {
		if !zoneName.MatchString(name) || name == "Local" {
			return nil
		}
		zone, _ := time.LoadLocation(name)
		return zone
	}
	if link := host.Lstat("/etc/localtime"); link != nil {
		_, name, _ := strings.Cut(link.Link, "zoneinfo/")
		if zone := named(strings.TrimPrefix(name, "posix/")); zone != nil {
			return zone, "by /etc/localtime"
		}
	}
	if file := host.Stat("/etc/localtime"); file != nil {
		data, _ := file.Head(1 << 20)
		if zone, err := time.LoadLocationFromTZData("the host's own zone", data); err == nil {
			return zone, "by /etc/localtime"
		}
	}
	if file := host.Stat("/etc/timezone"); file != nil {
		name, _ := file.Head(256)
		if zone := named(strings.Trim(string(name), "\ufeff \r\n")); zone != nil {
			return zone, "by /etc/timezone"
		}
	}
	return time.UTC, "since the evidence names no zone; give --tz if that is wrong"
}

// ParseOverrides takes a zone's name and a year as a person gave them. Either may be its zero value.
func ParseOverrides(zone string, year int) (o Overrides, err error) {
	if o.Year = year; year != 0 && (year < 1970 || year > 9999) {
		return o, fmt.Errorf("the year is %d; write it in full, as in 2024", year)
	} else if zone == "" {
		return o, nil
	}
	if o.Zone, err = time.LoadLocation(zone); err != nil || zone == "Local" {
		return o, fmt.Errorf("%q is not a zone; write one such as UTC, Europe/Berlin or Etc/GMT-2", zone)
	}
	return o, nil
}
