package message

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// sudoEvents is what sudo writes with log_format=json. Syslog gets it inside a member named sudo.
type sudoEvents struct {
	Accept, Reject, Alert, Exit *sudoEvent
	Sudo                        *sudoEvents
}

type sudoEvent struct {
	ServerTime sudoTime `json:"server_time"`
	SubmitTime sudoTime `json:"submit_time"`

	SubmitUser, SubmitHost, SubmitCwd string
	RunUser, TTYName, Command, Reason string
	RunArgv                           []string
}

type sudoTime struct{ Seconds, Nanoseconds uint32 }

// ReadSudoJSON reads an object with one event of sudo's, and reports whether it was one.
// It leaves alone a Time, Host or Message that the record has.
func ReadSudoJSON(r *artifact.Record, object string) bool {
	var events sudoEvents
	if json.Unmarshal([]byte(strings.TrimPrefix(object, "@cee:")), &events) != nil {
		return false
	}
	events = *cmp.Or(events.Sudo, &events)
	event := cmp.Or(events.Accept, events.Reject, events.Alert, events.Exit)
	if event == nil {
		return false
	}
	if at := cmp.Or(event.SubmitTime, event.ServerTime); r.Time.IsZero() && at.Seconds != 0 {
		r.Time = time.Unix(int64(at.Seconds), int64(at.Nanoseconds)).UTC()
	}
	r.Host = cmp.Or(r.Host, event.SubmitHost)
	switch event {
	case events.Accept:
		r.Action = artifact.Sudo
	case events.Reject:
		r.Action = artifact.SudoDenied
	default:
		r.Message = cmp.Or(r.Message, event.Reason, "a command ended")
		return true
	}
	r.User, r.As, r.Command = event.SubmitUser, event.RunUser, event.commandLine()
	fill(r, "terminal", event.TTYName)
	if event.SubmitCwd != "" {
		addExtra(r, "cwd", event.SubmitCwd)
	}
	r.Message = cmp.Or(r.Message, r.Command)
	return true
}

func (e *sudoEvent) commandLine() string {
	words := append([]string{e.Command}, e.RunArgv[min(1, len(e.RunArgv)):]...)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\|&;<>()$`#") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func isSudoJSON(text string) bool {
	return strings.HasPrefix(text, "@cee:") || strings.HasPrefix(text, `{"`)
}
