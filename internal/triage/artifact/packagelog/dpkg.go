// Package packagelog reads the logs of dpkg, apt, dnf and yum.
package packagelog

import (
	"regexp"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

var dpkgLine = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (startup (archives|packages) \S+|status \S+ \S+ \S+|conffile /.* (install|keep)|(install|upgrade|configure|trigproc|disappear|remove|purge) \S+ \S+ \S+)$`)

// DpkgParser reads dpkg.log.
var DpkgParser = &artifact.Parser{
	Name: "dpkg_log", Topic: artifact.System, TimeIs: "Logged",
	Named:   func(name string) bool { return name == "dpkg.log" },
	Matches: func(head []byte) bool { return artifact.Mostly(head, dpkgLine.MatchString) },
	Parse: func(in *artifact.Input) error {
		return in.Lines(func(line artifact.Line) bool {
			end := min(len(line.Text), len(time.DateTime))
			at, ok := local(in.Clock, line.Text[:end])
			if !ok {
				in.Skip(line.Offset, "a line with no date")
				return true
			}
			r := artifact.Record{Offset: line.Offset, Length: line.Length(), Time: at, Program: "dpkg", Message: strings.TrimSpace(line.Text[end:])}
			if words := strings.Fields(r.Message); len(words) == 4 && dpkgMethods[words[0]] != "" {
				r.Action, r.Method = artifact.PackageChanged, dpkgMethods[words[0]]
				r.Name, _, _ = strings.Cut(words[1], ":")
				version := words[3]
				if r.Method == "remove" {
					version = words[2]
				}
				r.Extra = []artifact.Field{{Name: "version", Value: version}}
			}
			return in.Emit(&r)
		})
	},
}

var dpkgMethods = map[string]string{"install": "install", "upgrade": "upgrade", "remove": "remove", "purge": "remove", "disappear": "remove"}

// local reads a date and time of the host's wall clock, with any number of spaces between them.
func local(clock artifact.Clock, text string) (time.Time, bool) {
	wall, err := time.Parse(time.DateTime, text)
	if err != nil {
		return time.Time{}, false
	}
	return inYear(clock, wall.Year(), wall), true
}

func inYear(clock artifact.Clock, year int, wall time.Time) time.Time {
	return clock.Local(year, wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0)
}
