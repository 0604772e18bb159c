// Package history reads the command histories of bash, sh, zsh and fish.
package history

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/utmp"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// command is one that may yet get more lines. The zero value is none.
type command struct {
	lines       []string
	offset, end int64
	time        time.Time
}

// commandEmitter emits the commands of one file.
type commandEmitter struct {
	command
	in   *artifact.Input
	user string
}

// read parses a history with a function that knows the shell's lines.
func read(in *artifact.Input, each func(*commandEmitter, artifact.Line)) error {
	t := &commandEmitter{in: in, user: ownerOf(in.File)}
	err := in.Lines(func(line artifact.Line) bool {
		each(t, line)
		return true
	})
	t.finish()
	return err
}

func (t *commandEmitter) add(line artifact.Line, text string) {
	if t.lines == nil {
		t.offset = line.Offset
	}
	t.lines, t.end = append(t.lines, text), line.End()
}

func (t *commandEmitter) text() string { return strings.Join(t.lines, "\n") }

func (t *commandEmitter) finish() {
	if text := t.text(); t.lines != nil {
		t.in.Emit(&artifact.Record{Offset: t.offset, Length: t.end - t.offset, Time: t.time, Action: artifact.Typed, User: t.user, Command: text, Message: text})
	}
	t.command = command{}
}

// unixTime is zero for anything but the seconds of a date from 1973 on.
func unixTime(digits string) time.Time {
	seconds, err := strconv.ParseUint(digits, 10, 33)
	if err != nil || seconds < 1e8 {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0).UTC()
}

var (
	userInPath = regexp.MustCompile(`(?:^|/)(?:home/([^/]+)|(root))/(?:\.[^/]+/)*(?:share/)?(?:fish/)?[^/]+$`)
	userInName = regexp.MustCompile(`(?i)^([\w.-]*?\w)[._-]+(?:ba|a|da|z|fi)?sh_history`)
)

func ownerOf(file *evidence.File) string {
	if match := userInName.FindStringSubmatch(file.Name()); match != nil {
		return match[1]
	}
	home, _, _ := strings.Cut(file.Path, "/.")
	if home == file.Path {
		home = path.Dir(home)
	}
	if user := utmp.AccountsOf(file.Host).ByHome[home]; user != "" {
		return user
	}
	if match := userInPath.FindStringSubmatch(file.Path); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// named matches a shell's history with whatever people and collectors put around the name.
func named(pattern string) func(string) bool {
	return regexp.MustCompile(`(^|[._-])(` + pattern + `)([_-][\w-]+)?(\.tmp|\.log)?$`).MatchString
}
