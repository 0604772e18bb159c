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
	cutModule = `pam_\w+\(sshd:auth\): [^=]*(?:=\S* +\w*)*(?:=\S*)?`
	fewWords  = `[A-Z][a-z]*(?: [a-z]*){0,2}`
)

// Each pattern matches the messages, whole or cut short, that stop before any field which a client or a user fills in.
var (
	pamSession   = regexp.MustCompile(`^pam_\w+\([\w-]+:session\): (?:\w*|session [^"']*)$`)
	fixedSSH     = regexp.MustCompile(`^(?:` + cutVerdict + `|` + cutConnection + `|` + cutModule + `|` + fewWords + `)$`)
	fixedSudo    = regexp.MustCompile(`^\S+ :(?: +(?:TTY=\S*|;))* *(?:[A-Z]*|PWD=)$`)
	fixedCron    = regexp.MustCompile(`^\(\S*(?: C?M?D? ?)?$`)
	fixedSystemd = regexp.MustCompile(`^(?:Started Session \w+ of|Reached target|[\w@.-]+: (?:Deactivated|Succeeded))[\w .-]*$`)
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
		return r.Program == "systemd-logind" || fixedSystemd.MatchString(text) || r.PID == 1 && aboutUnit.MatchString(text)
	default:
		return strings.HasPrefix(text, "new user: ") && r.Program == "useradd"
	}
}

// namesUnknownUser allows for pam_sss, which repeats any name that it is given.
func namesUnknownUser(text string) bool {
	byOtherModule := strings.Contains(text, " user=") && !strings.HasPrefix(text, "pam_unix")
	return byOtherModule || strings.HasPrefix(text, "Invalid user ") || strings.HasPrefix(text, "Illegal user ")
}
