package packagelog

import (
	"regexp"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// maxContinued bounds a message of many lines, such as a transaction's table.
const maxContinued = 256 << 10

var (
	dnfClue = regexp.MustCompile(`(?m)^(?:\x{feff})?\d{4}-\S+ (INFO --- logging initialized ---|DDEBUG |SUBDEBUG )`)
	yumLine = regexp.MustCompile(`^[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d (Installed|Updated|Erased): \S+$`)
)

// DnfParser reads dnf.rpm.log, dnf.log and yum.log.
var DnfParser = &artifact.Parser{
	Name: "dnf_log", Topic: artifact.System, TimeIs: "Logged",
	Named:   regexp.MustCompile(`^(dnf|dnf\.rpm|dnf\.librepo|yum)\.log$`).MatchString,
	Matches: func(head []byte) bool { return dnfClue.Match(head) || artifact.Mostly(head, yumLine.MatchString) },
	Parse:   parseDnf,
}

// dnfLine is a dated line. One of yum's has no level, and the year 0.
type dnfLine struct {
	time           time.Time
	level, message string
}

func cutDnfLine(text string) (l dnfLine, ok bool) {
	var err error
	stamp, rest, _ := strings.Cut(text, " ")
	if len(stamp) == len("Jan") && len(text) > len(time.Stamp) {
		l.time, err = time.Parse(time.Stamp, text[:len(time.Stamp)])
		l.message = text[len(time.Stamp)+1:]
		return l, err == nil
	}
	l.time, err = time.Parse("2006-01-02T15:04:05Z0700", stamp)
	l.level, l.message, _ = strings.Cut(rest, " ")
	return l, err == nil
}

func (l dnfLine) command() (string, bool) {
	command, ok := strings.CutPrefix(l.message, "Command: ")
	return strings.TrimSpace(command), ok && l.level == "DDEBUG"
}

// survey is what takes a first reading to know: the years, and when each run ended.
type survey struct {
	calendar
	ends []int64
}

func surveyOf(in artifact.Input) (s survey) { // of a copy, so that nothing is counted twice
	running := false
	// An error here comes again, and is reported, when the lines are read in earnest.
	_ = in.Lines(func(line artifact.Line) bool {
		l, ok := cutDnfLine(line.Text)
		if !ok {
			return true
		}
		if _, starts := l.command(); starts {
			s.ends, running = append(s.ends, 0), true
		} else if l.time.Year() == 0 {
			s.advance(l.time)
		}
		if running = running && l.message != "--- logging initialized ---"; running {
			s.ends[len(s.ends)-1] = l.time.Unix()
		}
		return true
	})
	return s
}

func parseDnf(in *artifact.Input) error {
	s := surveyOf(*in)
	years := s.rewound(in)
	var r *artifact.Record
	var message []string
	finish := func() {
		if r != nil {
			r.Message = strings.Join(message, "\n")
			in.Emit(r)
		}
	}
	err := in.Lines(func(line artifact.Line) bool {
		l, ok := cutDnfLine(line.Text)
		if !ok {
			if r != nil && r.Program == "dnf" && r.Length < maxContinued {
				r.Length, message = line.End()-r.Offset, append(message, line.Text)
			} else {
				in.Skip(line.Offset, "a line with no date")
			}
			return true
		}
		finish()
		r, message = &artifact.Record{Offset: line.Offset, Length: line.Length(), Time: l.time.UTC(), Program: "dnf"}, append(message[:0], l.message)
		if command, starts := l.command(); starts && len(s.ends) > 0 {
			r.Action, r.Command, r.Extra = artifact.PackageRun, command, []artifact.Field{{Name: "end", Value: s.ends[0]}}
			s.ends = s.ends[1:]
		} else if l.time.Year() == 0 {
			r.Program, r.Time = "yum", inYear(in.Clock, years.advance(l.time), l.time)
		}
		understandChange(r, l)
		return true
	})
	finish()
	return err
}

// dnfMethods has one verb for each change. At SUBDEBUG, "Upgraded" is the old version's going.
var dnfMethods = map[string]string{
	"SUBDEBUG Installed": "install", "SUBDEBUG Reinstall": "install", "SUBDEBUG Upgrade": "upgrade", "SUBDEBUG Downgrade": "upgrade",
	"SUBDEBUG Erase": "remove", "SUBDEBUG Obsoleted": "remove",
	"INFO Installed": "install", "INFO Upgraded": "upgrade", "INFO Erased": "remove",
	" Installed": "install", " Updated": "upgrade", " Erased": "remove",
}

// nevra takes the epoch where yum puts it and where dnf does. Old yum gives only the name of what it erased.
var nevra = regexp.MustCompile(`^(?:\d+:)?(\S+?)(?:-([^\s-]+-[^\s-]+)\.\w+)?$`)

func understandChange(r *artifact.Record, l dnfLine) {
	verb, object, _ := strings.Cut(l.message, ": ")
	if method := dnfMethods[l.level+" "+verb]; method != "" {
		if parts := nevra.FindStringSubmatch(object); parts != nil {
			r.Action, r.Method, r.Name, r.Extra = artifact.PackageChanged, method, parts[1], []artifact.Field{{Name: "version", Value: parts[2]}}
		}
	}
}
