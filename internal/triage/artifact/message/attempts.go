package message

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// One wrong password may be logged by each PAM module, then by sshd's keyboard-interactive code, and then as
// sshd's verdict. Only the last of those lines, which says most, keeps its Action.
const (
	byModule = iota + 1
	byChallenge
	byVerdict
)

const (
	// PAM pauses for some seconds after a failure, and a directory server may be slow.
	attemptPatience = 30 * time.Second
	// maxCompared bounds the waiting lines that a new one is compared with.
	maxCompared = 256
)

type attempt struct {
	by     int
	module string
}

type attempts struct {
	// open are the lines that a later one may yet replace, oldest first.
	open                         []*Entry
	sshdReported, moduleReported bool
	// namesClients is set once a failure has given a name in place of an address.
	namesClients bool
	prompts      map[int]prompt
}

// onlyModulesReport tells whether PAM's summary of a connection's later failures is the only record of them.
func (a *attempts) onlyModulesReport() bool { return a.moduleReported && !a.sshdReported }

func (a *attempts) failed(e *Entry, line attempt) {
	if e.Action != artifact.LoginFailed || e.Method == "publickey" {
		return
	}
	e.attempt = line
	a.noteSource(e)
	a.moduleReported = a.moduleReported || line.by == byModule
	a.sshdReported = a.sshdReported || line.by != byModule
	if i := a.earlierLineOf(e); i >= 0 {
		a.withdraw(i)
	}
	if line.by != byVerdict {
		e.patience, e.settle = attemptPatience, settleAttempt
		a.open = append(a.open, e)
	}
}

// earlierLineOf finds a line on the same attempt. A keyboard-interactive one is checked by a child of sshd,
// whose pid is another, so there the address has to do.
func (a *attempts) earlierLineOf(e *Entry) int {
	found := -1
	for i := len(a.open) - 1; i >= max(0, len(a.open)-maxCompared); i-- {
		switch earlier := a.open[i]; {
		case !earlier.attempt.precedes(e.attempt):
		case sameProcess(earlier, e):
			return i
		case sameClient(earlier, e) && (e.PID == 0 || earlier.attempt.by == byModule && e.attempt.by != byModule):
			found = i
		}
	}
	return found
}

func (a attempt) precedes(b attempt) bool {
	return a.by < b.by || a.by == b.by && a.module != b.module
}

func sameProcess(a, b *Entry) bool { return a.PID == b.PID && a.PID != 0 && a.Host == b.Host }

func sameClient(a, b *Entry) bool {
	mayBeSameUser := a.User == b.User || a.UnknownUser || b.UnknownUser
	return a.Source == b.Source && a.Host == b.Host && mayBeSameUser
}

// succeeded allows for a module that accepts the password silently after pam_unix has refused it.
// A real failure is followed by a pause.
func (a *attempts) succeeded(e *Entry) {
	if len(a.open) == 0 || e.Action != artifact.Login || e.Method == "publickey" {
		return
	}
	last := len(a.open) - 1
	if earlier := a.open[last]; earlier.attempt.by == byModule && sameProcess(earlier, e) && e.logged.Sub(earlier.logged) <= time.Second {
		a.withdraw(last)
	}
}

// passed withdraws the failure of one module when the next accepts the password, as pam_sss does for a domain's user.
func (a *attempts) passed(e *Entry) {
	for i := len(a.open) - 1; i >= max(0, len(a.open)-maxCompared); i-- {
		if a.open[i].attempt.by == byModule && sameProcess(a.open[i], e) {
			a.withdraw(i)
			return
		}
	}
}

func (a *attempts) withdraw(i int) {
	e := a.open[i]
	a.open = slices.Delete(a.open, i, i+1)
	e.patience, e.settle = 0, nil
	e.Action, e.Method, e.User, e.Source, e.UnknownUser = "", "", "", "", false
	e.Extra = append(e.Extra, artifact.Field{Name: artifact.SupersededField, Value: true})
}

// settleAttempt lets a line stand. Entries settle in order, so it is the oldest.
func settleAttempt(s *Stream, e *Entry) {
	s.attempts.open = s.attempts.open[1:]
	e.useAddress()
}
