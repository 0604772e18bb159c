package message

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const (
	// sudo logs the parts of a long command at once.
	sudoPatience = 2 * time.Second
	// A part of this length with no space in it was cut in the middle of a word.
	fullPart = 800
)

// understandSudo holds a command back, since "ana : (command continued) ..." may follow.
func (s *Stream) understandSudo(e *Entry, text string) (absorbed bool) {
	if isSudoJSON(text) {
		if !ReadSudoJSON(&e.Record, text) {
			s.in.Skip(e.Offset, "an event of sudo's that is cut short")
		}
		return false
	}
	user, rest, ok := strings.Cut(text, " : ")
	if !ok {
		readSudo(&e.Record, text)
		return false
	}
	e.User = strings.TrimSpace(user)
	if part, continued := strings.CutPrefix(rest, "(command continued) "); continued {
		if first := s.startOf(e); first != nil {
			return s.continueSudo(first, e, part)
		}
		text = user + " : COMMAND=" + part // its start is in another file, or was lost
	}
	e.Text = text
	e.patience, e.settle = sudoPatience, settleSudo
	s.sudos = append(s.sudos, e)
	return false
}

func (s *Stream) startOf(e *Entry) *Entry {
	for i := len(s.sudos) - 1; i >= max(0, len(s.sudos)-maxCompared); i-- {
		if first := s.sudos[i]; first.User == e.User && first.PID == e.PID && first.Host == e.Host {
			return first
		}
	}
	return nil
}

// continueSudo makes one record of neighbouring lines of text. Any other part stays a record with no Action.
func (s *Stream) continueSudo(first, e *Entry, part string) (absorbed bool) {
	first.sudoParts = append(first.sudoParts, part)
	gap := e.Offset - (first.Offset + first.Length)
	if e.Rendered != "" || gap < 0 || gap > int64(len("\r\n")) {
		return false
	}
	first.Length += gap + e.Length
	first.size += int(e.Length)
	s.size += int(e.Length)
	return true
}

func settleSudo(s *Stream, e *Entry) {
	s.sudos = s.sudos[1:]
	e.User = ""
	if len(e.sudoParts) > 0 {
		e.Text = joinParts(e.Text, e.sudoParts)
		e.Message = e.Text
	}
	readSudo(&e.Record, e.Text)
}

func joinParts(first string, parts []string) string {
	var whole strings.Builder
	whole.WriteString(first)
	previous := first
	for _, part := range parts {
		if len(previous) < fullPart || strings.Contains(previous, " ") {
			whole.WriteByte(' ')
		}
		whole.WriteString(part)
		previous = part
	}
	return whole.String()
}

// sudo writes control characters in octal. For -s and -i it escapes a command's spaces, but not its pipes or
// quotes, so the backslashes would only mislead a shell's parser.
var sudoEscapes = strings.NewReplacer("#012", "\n", "#011", "\t", "#040", " ", `\#012`, "\n", `\#011`, "\t", `\#040`, " ", `\\ `, " ", `\ `, " ")

// readSudo reads "ana : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/bin/ls". A refusal puts its
// reason before the settings.
func readSudo(r *artifact.Record, text string) {
	settings, command, ok := strings.Cut(text, "COMMAND=")
	if !ok {
		return
	}
	if strings.ContainsAny(command, `#\`) {
		command = sudoEscapes.Replace(command)
	}
	r.Action, r.Command = artifact.Sudo, command
	r.User, settings, _ = strings.Cut(strings.TrimLeft(settings, " "), " : ")
	settings = strings.Trim(settings, " ;")
	if settings != "" && !strings.Contains(word(settings), "=") {
		r.Action = artifact.SudoDenied
	}
	for setting := range strings.SplitSeq(settings, " ; ") {
		switch name, value, _ := strings.Cut(strings.TrimLeft(setting, " "), "="); {
		case name == "TTY" && value != "unknown":
			r.Terminal = strings.TrimPrefix(value, "/dev/")
		case name == "USER":
			r.As = value
		case name == "PWD":
			addExtra(r, "cwd", value)
		}
	}
}
