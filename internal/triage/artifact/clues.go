package artifact

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A clue is a loose sign that a line stands for some action. Clues are a second opinion, kept apart from
// the parsers: they never make a record, and only show that a parser has missed one.
type clue struct {
	action Action
	// word spares most lines the pattern. One that starts with a rare byte is found fastest.
	word    string
	pattern *regexp.Regexp
	// repeated is set if programs log one such act on several lines, of which only one becomes the event.
	repeated bool
}

var clues = [...]clue{
	{Login, "Accepted ", regexp.MustCompile(`Accepted (password|publickey|[a-z/-]+ for .* from )`), false},
	{Login, "' ", regexp.MustCompile(`auth succeeded for '`), false},
	{LoginFailed, "Failed ", regexp.MustCompile(`Failed (password|keyboard-interactive\S*) for `), true},
	{LoginFailed, "failure", regexp.MustCompile(`ssh.*[Aa]uthentication failure.*(rhost=| from )\w`), true},
	{Sudo, "COMMAND=", regexp.MustCompile(`USER=\S+ ;.* COMMAND=`), false},
	{Executed, "EXECVE", regexp.MustCompile(`EXECVE.*argc\W+\d`), true},
}

func (c *clue) isIn(text string) bool {
	return strings.Contains(text, c.word) && c.pattern.MatchString(text)
}

// looseLogin is for lines that no parser took, whose spacing, colour or letter case a copy may have changed.
var looseLogin = regexp.MustCompile(`(?i)(accepted|failed)(\W|\x1b\[[\d;]*[mK])+(password|publickey|keyboard-interactive\S*)(\W|\x1b\[[\d;]*[mK])+for\b`)

func looksLikeLogin(text string) bool {
	hasWord := func(word string) bool { return strings.Contains(text, word) }
	return slices.ContainsFunc([]string{"ccepted", "ailed", "CCEPTED", "AILED"}, hasWord) && looseLogin.MatchString(text)
}

var sshdHeader = regexp.MustCompile(`sshd[\w-]*\[\d+\]: (Accepted|Failed) `)

// beyondEvent returns the part of a record's message that its own action does not account for.
func beyondEvent(r *Record) string {
	switch {
	case r.Action == Login:
		if _, rest, found := strings.Cut(r.Message, "Accepted "); found {
			return rest
		}
		_, rest, _ := strings.Cut(r.Message, "\n")
		return rest
	case r.Action.Kind() == Commands:
		// A command may quote a login, as a search of the logs does, but hardly a whole line of one.
		if !strings.Contains(r.Message, "]: ") || !sshdHeader.MatchString(r.Message) {
			return ""
		}
	}
	return r.Message
}

var address = regexp.MustCompile(`(^|[^/\d.])\d{1,3}(\.\d{1,3}){3}\b|::|[\da-f]:[\da-f]{1,4}:[\da-f]{1,4}:`)

var requestLine = regexp.MustCompile(`\b(GET|POST|HEAD|PUT)\b.{0,120}[ \t"']/|[ \t"']/.{0,200}"(GET|POST|HEAD|PUT)"`)

func looksLikeRequest(text string) bool {
	hasMethod := strings.Contains(text, "GET") || strings.Contains(text, "POST") || strings.Contains(text, "HEAD") || strings.Contains(text, "PUT")
	return hasMethod && requestLine.MatchString(text)
}

// authKindOf returns the kind of evidence that a program's lines are the main source of.
func authKindOf(program string) Kinds {
	switch program = program[strings.LastIndexByte(program, '/')+1:]; {
	case strings.HasPrefix(program, "sshd") || strings.HasPrefix(program, "SSHD"):
		return Logins
	case strings.EqualFold(program, "sudo") || program == "sudo-rs":
		return Commands
	}
	return 0
}

// routineStarts begin what sshd and sudo say besides logins and commands.
var routineStarts = []string{
	"Connection ", "Disconnect", "Received ", "Server listening", "pam_", "PAM ", "error: ", "fatal: ", "debug", "banner exchange", "Unable to negotiate",
	"Did not receive", "Bad protocol", "Postponed ", "Partial ", "Accepted key ", "Accepted certificate ", "Found matching", "Starting session", "Close session",
	"Closing connection", "Transferred: ", "User ", "Timeout", "Read error", "reverse mapping", "Address ", "subsystem request", "ssh_dispatch_run_fatal",
	"drop connection", "exited MaxStartups", "srclimit_", "kex_", "Failed none", "input_userauth", "refused connect", "warning: ", "rexec ", "Deprecated option",
	"AuthorizedKeysCommand", "Attempt to write login records", "lastlog_", "syslogin_", "Exiting on signal", "Set /proc/self", "main: ",
	"message repeated", "last message repeated",
}

func isRoutine(message string) bool {
	if strings.HasSuffix(message, "[preauth]") {
		return true
	}
	for _, start := range routineStarts {
		if strings.HasPrefix(message, start) {
			return true
		}
	}
	return strings.Contains(message, "(command continued)") || strings.Contains(message, "unable to resolve host")
}

// isGarbled reports whether a line has bytes that no program logs as text.
func isGarbled(line string) bool {
	const fromTerminals = 1<<'\a' | 1<<'\b' | 1<<'\t' | 1<<'\v' | 1<<'\f' | 1<<'\r' | 1<<0x1b
	const fromAuditAndJSON = 1<<0x1d | 1<<0x1e
	if utf8.ValidString(line) {
		return false
	}
	for i := range len(line) {
		if line[i] < ' ' && (fromTerminals|fromAuditAndJSON)&(uint32(1)<<line[i]) == 0 {
			return true
		}
	}
	return false
}
