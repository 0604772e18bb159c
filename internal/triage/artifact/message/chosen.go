package message

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// These are messages of sshd's, each of which may stop after any word, or within it.
const (
	cutVerdict    = `(?:Accepted|Failed) [\w/-]+(?: f?o?r?| for \S*(?: f?r?o?m?| from \S*(?: p?o?r?t?| port \d*(?: s?s?h?2?:?| ssh2: [A-Z\d-]*(?: \S*)?)?)?)?)?`
	cutConnection = `(?:Connection (?:closed|reset) by|Disconnected from|Received disconnect from|Connection from|Server listening on)` +
		`(?: \S*| (?:authenticating )?user \S*(?: \S*)?)?(?: p?o?r?t?| port \S*| port \d+ \[?[a-z]*\]?)?`
	// The client chooses the user, who comes last. Modules say much else, and most of it repeats that name.
	cutModule = `pam_\w+\(sshd:auth\): (?:[a-z]*|authentication [a-z]*|authentication (?:failure|success);` +
		`(?: +(?:logname|uid|euid|tty|ruser|rhost)=\S*)*(?: +[a-z]*| +user=\S*)?)`
	fewWords = `[A-Z][a-z]*(?: [a-z]*){0,2}`
)

// Each pattern matches the messages, whole or cut short, that stop before any field which a client or a user fills in.
var (
	pamSession   = regexp.MustCompile(`^pam_\w+\([\w-]+:session\): (?:\w*|session [a-z]*|session (?:opened|closed) (?:f?o?r?|for u?s?e?r?)|session (?:opened|closed) for user \S*(?: b?y?| by \S*)?)$`)
	fixedSSH     = regexp.MustCompile(`^(?:` + cutVerdict + `|` + cutConnection + `|` + cutModule + `|` + fewWords + `)$`)
	fixedSudo    = regexp.MustCompile(`^\S+ :(?: +(?:TTY=\S*|;))* *(?:[A-Z]*|PWD=)$`)
	fixedCron    = regexp.MustCompile(`^\(\S*(?: C?M?D? ?)?$`)
	fixedSystemd = regexp.MustCompile(`^(?:Started Session \w+ of|Reached target|[\w@.-]+: (?:Deactivated|Succeeded))[\w .-]*$`)
	// Anyone may give logind the text of a shutdown's notice, and useradd repeats the home and shell that it was given.
	fixedLogind  = regexp.MustCompile(`^(?:New|Removed|Session|Watching) `)
	fixedUseradd = regexp.MustCompile(`^new user:(?: \w+=\S*,)*(?: \w*| \w+=\S*)?$`)
	// Only root names the units of the first systemd.
	aboutUnit = regexp.MustCompile(`^(?:Started|Starting|Finished|Stopped|Stopping) `)
)

// EndsInOwnWords reports whether a message that was cut short is so far only its program's own wording. If not, what
// follows may be a name, a URL or a command that someone chose, and must not be taken for another record.
func EndsInOwnWords(r *artifact.Record) bool {
	text := strings.TrimLeft(r.Message, " ")
	if !Known(r.Program) {
		return r.Program == "" && !strings.Contains(text, " ")
	}
	if !strings.Contains(text, " ") || pamSession.MatchString(text) {
		return true
	}
	switch roleOf(nameOf(r.Program)) {
	case sshd:
		return fixedSSH.MatchString(text) && !namesUnknownUser(text)
	case sudo:
		return fixedSudo.MatchString(text)
	case cron:
		return fixedCron.MatchString(text)
	case systemd:
		return r.Program == "systemd-logind" && fixedLogind.MatchString(text) || fixedSystemd.MatchString(text) || r.PID == 1 && aboutUnit.MatchString(text)
	default:
		return r.Program == "useradd" && fixedUseradd.MatchString(text)
	}
}

// namesUnknownUser allows for modules that repeat any name they are given: pam_sss as the user, and pam_krb5 as the logname.
func namesUnknownUser(text string) bool {
	isAtName := strings.Contains(text, " user=") || strings.Contains(text, " logname=")
	byOtherModule := isAtName && !strings.HasPrefix(text, "pam_unix")
	return byOtherModule || strings.HasPrefix(text, "Invalid user ") || strings.HasPrefix(text, "Illegal user ")
}

// RunsIntoName reports whether a place in a text is within sshd's "invalid user". Its last word could pass for
// the weekday or month of a date that the client's name goes on with.
func RunsIntoName(text string, at int) bool {
	return namesInvalidUser(text[:min(len(text), at+len(" user "))])
}

func namesInvalidUser(text string) bool {
	return strings.Contains(text, "nvalid user ") || strings.Contains(text, "llegal user ")
}
