package message

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

func (s *Stream) understandSSH(e *Entry, text string) {
	if e.Unprivileged {
		return
	}
	r := &e.Record
	switch verb, rest := cutWord(text); verb {
	case "Accepted":
		understandAttempt(r, artifact.Login, rest)
		s.attempts.succeeded(e)
		s.attempts.locate(e, e.Source)
	case "Failed":
		understandAttempt(r, artifact.LoginFailed, rest)
		s.attempts.failed(e, attempt{by: byVerdict})
		s.attempts.locate(e, e.Source)
	case "Postponed":
		s.attempts.prompted(e, rest)
	case "Connection", "Disconnected":
		s.attempts.ended(e, rest)
	case "error:":
		if strings.HasPrefix(rest, "maximum authentication attempts") {
			s.attempts.ended(e, rest)
		}
		understandChallenge(r, rest)
		s.attempts.failed(e, attempt{by: byChallenge})
	case "Invalid", "Illegal":
		if at := strings.LastIndex(rest, " from "); at >= len("user") && strings.HasPrefix(rest, "user ") {
			r.Action, r.User, r.UnknownUser = artifact.Probed, strings.TrimPrefix(rest[len("user"):at], " "), true
			readPeer(r, rest[at:])
		}
	case "pam_unix(sshd:session):":
		understandSession(r, rest)
	case "PAM":
		count, rest := cutWord(rest)
		if strings.HasPrefix(rest, "more authentication failure") && s.attempts.onlyModulesReport() {
			understandModuleFailure(r, rest)
			r.Count = Repeats(count)
		}
	default:
		if module, ok := strings.CutSuffix(verb, "(sshd:auth):"); ok {
			s.understandModule(e, module, rest)
		}
	}
}

func (s *Stream) understandModule(e *Entry, module, text string) {
	switch {
	case strings.HasPrefix(text, "authentication failure;"):
		understandModuleFailure(&e.Record, text)
		s.attempts.failed(e, attempt{by: byModule, module: module})
	case strings.HasPrefix(text, "authentication success;"):
		s.attempts.passed(e)
	}
}

// ByModule is the Method of a failure that only a PAM module logged.
const ByModule = "pam"

// understandModuleFailure reads "...; logname= uid=0 euid=0 tty=ssh ruser= rhost=192.0.2.7  user=ana".
// The user is left out if the host has no such account.
func understandModuleFailure(r *artifact.Record, text string) {
	_, text, _ = strings.Cut(text, " rhost=")
	source, text := cutWord(text)
	user, named := strings.CutPrefix(strings.TrimLeft(text, " "), "user=")
	r.Action, r.Method, r.Source = artifact.LoginFailed, ByModule, source
	if r.UnknownUser = !named; named {
		r.User = strings.TrimRight(user, " ")
	}
}

// understandChallenge reads "PAM: Authentication failure for ana from 192.0.2.7", which is all that sshd
// says by default of a wrong answer to a keyboard-interactive prompt.
func understandChallenge(r *artifact.Record, text string) {
	text, byPAM := strings.CutPrefix(text, "PAM: ")
	_, text, named := strings.Cut(text, " for ")
	at := strings.LastIndex(text, " from ")
	if !byPAM || !named || at < 0 {
		return
	}
	r.Action, r.Method = artifact.LoginFailed, "keyboard-interactive/pam"
	r.User, r.UnknownUser = cutUnknown(text[:at])
	readPeer(r, text[at:])
}

func cutUnknown(text string) (user string, unknown bool) {
	if strings.HasPrefix(text, "invalid user ") || strings.HasPrefix(text, "illegal user ") {
		return text[len("invalid user "):], true
	}
	return text, false
}

// understandAttempt reads "password for ana from 192.0.2.7 port 4000 ssh2". A client chooses the name
// of an unknown user, which comes before its address, and that of a certificate, which comes after.
func understandAttempt(r *artifact.Record, action artifact.Action, text string) {
	method, text := cutWord(text)
	text, ok := strings.CutPrefix(text, "for ")
	first := strings.Index(text, " from ")
	if !ok || first < 0 || action == artifact.LoginFailed && method == "none" {
		return
	}
	r.Action, r.Method = action, method
	at := first
	if r.UnknownUser = strings.HasPrefix(text, "invalid user ") || strings.HasPrefix(text, "illegal user "); r.UnknownUser {
		at = strings.LastIndex(text, " from ")
		r.User = text[min(at, len("invalid user ")):at]
	} else {
		r.User = text[:at]
	}
	if at != first && (method == "hostbased" || method == "publickey" && strings.Contains(text, "-CERT ")) {
		return // either could be forged
	}
	if _, key, ok := strings.Cut(readPeer(r, text[at:]), "ssh2: "); ok {
		_, fingerprint := cutWord(key)
		r.Name = strings.TrimSuffix(word(fingerprint), ",")
	}
}

// readPeer reads " from 192.0.2.7 port 4000", and returns what follows.
func readPeer(r *artifact.Record, text string) (rest string) {
	r.Source, rest = cutWord(text[len(" from "):])
	if after, ok := strings.CutPrefix(rest, "port "); ok {
		port, after := cutWord(after)
		r.SourcePort, rest = max(0, number(port)), after
	}
	return rest
}

func understandSession(r *artifact.Record, message string) {
	if user, ok := strings.CutPrefix(message, "session opened for user "); ok {
		r.Action, r.User = artifact.SessionOpened, withoutUID(word(user))
	} else if user, ok := strings.CutPrefix(message, "session closed for user "); ok {
		r.Action, r.User = artifact.Logout, word(user)
	}
}

func withoutUID(user string) string {
	name, _, _ := strings.Cut(user, "(")
	return name
}
