package facts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// dateHistories places the commands of histories that keep no times. The last command to change a file ran when
// the file changed, if its account was logged in then. What lies between two such commands of one login is that login's too.
func (h *Host) dateHistories() {
	var order []*evidence.File
	histories := map[*evidence.File][]*Command{}
	h.System.written, h.System.named = map[string]bool{}, map[[2]string]bool{}
	for _, command := range h.System.Commands {
		for _, name := range command.Changes {
			h.System.written[name] = true
		}
		for _, name := range command.Paths {
			h.System.named[[2]string{command.User, name}] = true
		}
		if command.At.IsZero() && command.User != "" {
			if histories[command.File] == nil {
				order = append(order, command.File)
			}
			histories[command.File] = append(histories[command.File], command)
		}
	}
	h.System.changers = map[*evidence.File][]*Command{}
	for _, history := range order {
		h.anchor(histories[history])
		h.anchorEnds(history, histories[history])
		h.bracket(histories[history])
	}
}

func (h *Host) anchor(commands []*Command) {
	seen := map[*evidence.File]bool{}
	for _, command := range slices.Backward(commands) {
		for _, name := range command.Changes {
			file := h.Lstat(name)
			if file == nil || seen[file] {
				continue
			}
			seen[file], h.System.changers[file] = true, append(h.System.changers[file], command)
			// A log goes on changing by itself. A history is saved after its commands, so a later change is another's.
			at := h.Changed(file)
			if !file.Mode.IsDir() && !IsLog(name) && !at.After(command.File.Modified.Add(time.Minute)) && h.mayHaveTyped(command.User, at) {
				command.Near = at
			}
		}
	}
}

// anchorEnds uses the history's own times. A shell saves it on leaving, so its last line is of the login that was
// open then. If it was made in that login too, so are all its lines.
func (h *Host) anchorEnds(history *evidence.File, commands []*Command) {
	first, last := commands[0], commands[len(commands)-1]
	if history.Loose() || h.CopiedTimes || !h.mayHaveTyped(last.User, history.Modified) {
		return
	}
	last.Near = cmp.Or(last.Near, history.Modified)
	isAnchored := func(command *Command) bool { return !command.Near.IsZero() }
	earliest := commands[slices.IndexFunc(commands, isAnchored)].Near
	// A shell that shortens its history writes a new file, which is then no newer than its lines.
	const shortenedAt = 500
	madeInLogin := !history.Born.IsZero() && len(commands) < shortenedAt && h.System.shareLogin(first.User, earliest, Latest(earliest, history.Born)) && !history.Born.Before(earliest)
	if madeInLogin {
		first.Near = cmp.Or(first.Near, earliest)
	}
}

func (h *Host) bracket(commands []*Command) {
	last := -1
	for i, command := range commands {
		if command.Near.IsZero() {
			continue
		}
		if last >= 0 && !command.Near.Before(commands[last].Near) && h.System.shareLogin(command.User, commands[last].Near, command.Near) {
			for _, between := range commands[last+1 : i] {
				between.Near = commands[last].Near
			}
		}
		last = i
	}
}

// WasWritten reports whether any recorded command changes a path.
func (s *System) WasWritten(name string) bool { return s.written[name] }

// Named reports whether any recorded command of an account names a path.
func (s *System) Named(user, name string) bool { return s.named[[2]string{user, name}] }

// ChangersOf lists, for each history without times, its last command that changes a file.
func (s *System) ChangersOf(file *evidence.File) []*Command { return s.changers[file] }

// Root's history may be written in any login, since not every way of becoming root is logged.
func (h *Host) mayHaveTyped(user string, at time.Time) bool {
	return !at.IsZero() && slices.ContainsFunc(h.System.OpenAt(at), func(login *Login) bool { return login.User == user || user == "root" })
}

func (s *System) shareLogin(user string, from, to time.Time) bool {
	return slices.ContainsFunc(s.OpenAt(to), func(login *Login) bool { return (login.User == user || user == "root") && !login.Start.After(from) })
}

// IsLog reports whether a path is among the system's logs.
func IsLog(name string) bool { return strings.HasPrefix(name, "/var/log/") }
