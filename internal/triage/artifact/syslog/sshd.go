package syslog

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
)

// SSHParser reads what sshd writes with -E or -e. It has no dates, so it cannot stand for a host's login log.
var SSHParser = &artifact.Parser{
	Name: "sshd_log", Topic: artifact.System,
	Matches: func(head []byte) bool {
		found := false
		return artifact.Mostly(head, func(line string) bool {
			bare := message.IsBareSSH(line)
			found = found || bare
			return bare || isSSHChatter(line)
		}) && found
	},
	Parse: func(in *artifact.Input) error {
		in.Assumption = "Its lines have no dates, so its logins were not compared with any other evidence."
		out := message.NewStream(in)
		defer out.Close()
		return in.Lines(func(line artifact.Line) bool {
			e := out.Next()
			e.Offset, e.Length = line.Offset, line.Length()
			e.Program, e.Message = "sshd", line.Text
			out.Put(e)
			return true
		})
	},
}

// isSSHChatter knows the starts of sshd's common messages that other programs might write too.
func isSSHChatter(line string) bool {
	switch first, _, _ := strings.Cut(line, " "); first {
	case "debug1:", "debug2:", "debug3:", "error:", "kex_exchange_identification:", "banner", "Unable", "User", "Starting", "Close", "Transferred:", "Closing", "Received":
		return true
	}
	return false
}
