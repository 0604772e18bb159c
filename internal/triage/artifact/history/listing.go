package history

import (
	"regexp"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
)

var (
	// The history command prints a number, a star if the line was edited, and a space.
	listNumber = regexp.MustCompile(`^ *(\d{1,9})[ *] `)
	// zsh's history -i leaves out the seconds.
	toTheMinute = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:\d\d)  `)
	// A host may be named git or docker.
	hostAndTag = regexp.MustCompile(`^\S+ \S+: `)
	usualStart = regexp.MustCompile(`^(sudo|su|ls|ll|cd|cat|vim?|nano|less|tail|grep|find|ps|id|whoami|uname|pwd|exit|history|curl|wget|ssh|scp|git|tar|rm|cp|mv|mkdir|chmod|chown|echo|bash|sh|python3?|apt(-get)?|yum|dnf|systemctl|docker|crontab|useradd|passwd|\./\S+)( |$)`)
)

// cutDate finds the date that HISTTIMEFORMAT, or a prompt's logging, put before a command.
func cutDate(line string) (s stamp.Stamp, command string, ok bool) {
	line = line[len(listNumber.FindString(line)):]
	return stamp.Cut(toTheMinute.ReplaceAllString(line, "${1}:00 "))
}

// hasPrefixes reports whether most lines start with a number or a date.
func hasPrefixes(head []byte) bool {
	return artifact.Mostly(head, func(line string) bool {
		_, _, dated := cutDate(line)
		return dated || listNumber.MatchString(line)
	})
}

// isListing reports whether a file of any name lists commands. Logs have dates and numbers too, so the words must tell.
func isListing(head []byte) bool {
	if !hasPrefixes(head) {
		return false
	}
	return artifact.Mostly(head, func(line string) bool {
		_, command, dated := cutDate(line)
		if !dated {
			command = line[len(listNumber.FindString(line)):]
		}
		return usualStart.MatchString(command) && !hostAndTag.MatchString(command)
	})
}

// parseListing reads what the history command prints, and histories with a date on each line.
func parseListing(in *artifact.Input) error {
	dates := stamp.NewCalendar(in, cutDate)
	return read(in, func(t *commandEmitter, line artifact.Line) {
		command := line.Text[len(listNumber.FindString(line.Text)):]
		var at time.Time
		if s, rest, dated := cutDate(line.Text); dated {
			at, command = dates.Time(s), rest
		}
		if prefixed := command != line.Text; prefixed || !t.mayGoOn() {
			t.finish()
			t.time = at
		}
		t.add(line, command)
	})
}
