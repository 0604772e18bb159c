package message

import (
	"regexp"
	"strings"
)

const (
	peer      = `[\da-fA-F.:%\w-]+ port \d+`
	sshdWords = `(?:Accepted|Failed|Postponed|Partial) [\w/-]+ for .* from ` + peer + `(?: ssh2?)?(?:: .*| \[preauth\])?$` +
		`|(?:Invalid|Illegal) user .* from [\da-fA-F.:]+(?: port \d+)?$` +
		`|error: PAM: .* from \S+$|pam_\w+\(sshd:\w+\): |PAM \d+ more authentication failure.* tty=ssh ` +
		`|(?:Server listening on|Received disconnect from|Connection from) ` + peer +
		`|(?:Connection (?:closed|reset) by|Disconnected from|Disconnecting|error: maximum authentication attempts) (?:.* )?` + peer
)

var (
	bareSSH  = regexp.MustCompile(`^(?:` + sshdWords + `)`)
	bareSudo = regexp.MustCompile(`^[\w.@\\-]+ : +(?:[\w ]+ ; )?(?:HOST|TTY|PWD)=`)
)

// programOfBare names the program of a message that has no tag, as sshd -e and sudo's own log file write them.
func programOfBare(text string) string {
	text = singleSpaced(withPlainSpaces(text))
	switch first, rest := cutWord(text); {
	case startsSSHMessage(first) && bareSSH.MatchString(text):
		return "sshd"
	case strings.HasPrefix(rest, ": ") && bareSudo.MatchString(text):
		return "sudo"
	}
	return ""
}

// IsBareSSH reports whether a line is a message of sshd's, with nothing before it.
func IsBareSSH(text string) bool { return programOfBare(text) == "sshd" }

func startsSSHMessage(first string) bool {
	switch first {
	case "Accepted", "Failed", "Postponed", "Partial", "Invalid", "Illegal", "error:", "PAM", "Server", "Received", "Connection", "Disconnected", "Disconnecting":
		return true
	}
	return strings.HasPrefix(first, "pam_")
}
