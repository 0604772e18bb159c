package facts

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// stayPause is the longest that a launcher may be quiet within one stay.
const stayPause = 30 * time.Minute

// StayAt returns the launcher's stay that a time falls in or near, or nil. A stay that a request opened counts too.
func (h *Host) StayAt(l *Launcher, at time.Time) *Login {
	if l.Web {
		for _, open := range h.System.OpenAt(at) {
			if open.Method == ViaWeb && (open.User == l.Account || open.User == "") {
				return open
			}
		}
	}
	next := l.firstStayAfter(at)
	for _, stay := range l.stays[max(0, next-1):min(next+1, len(l.stays))] {
		if at.IsZero() == stay.Start.IsZero() && stay.Start.Sub(at) < stayPause && at.Sub(stay.End) < stayPause {
			return stay
		}
	}
	return nil
}

func (l *Launcher) firstStayAfter(at time.Time) int {
	return sort.Search(len(l.stays), func(i int) bool { return l.stays[i].Start.After(at) })
}

// OpenStay is StayAt for the time of a trace: it makes a stay if there is none, and widens one to hold the time.
func (h *Host) OpenStay(l *Launcher, first Moment) *Login {
	stay := h.StayAt(l, first.At)
	switch {
	case stay == nil:
		stay = &Login{User: cmp.Or(l.Account, "root"), Method: l.Kind, Launcher: l, Start: first.At, End: first.At, Marks: []Mark{first.Mark}, Trust: Unjudged, BySource: Unjudged}
		l.stays = slices.Insert(l.stays, l.firstStayAfter(first.At), stay)
	case stay.Launcher == nil:
	case first.At.Before(stay.Start):
		stay.Start, stay.Marks = first.At, []Mark{first.Mark}
	default:
		stay.End = Latest(stay.End, first.At)
	}
	return stay
}

// SessionOf returns the login or the stay that a command ran in, or nil.
func (h *Host) SessionOf(command *Command) *Login {
	switch actor := h.ActorOfCommand(command); {
	case actor.Login != nil:
		return actor.Login
	case actor.Launcher != nil:
		return h.StayAt(actor.Launcher, command.At)
	}
	return h.System.LoginOf(command.User, command.When())
}

// SessionOfProcess is SessionOf for a process.
func (h *Host) SessionOfProcess(p *Process, at time.Time) *Login {
	switch actor := h.ActorOf(p); {
	case actor.Login != nil:
		return actor.Login
	case actor.Launcher != nil:
		return h.StayAt(actor.Launcher, at)
	}
	return h.System.LoginOf(cmp.Or(p.LoggedIn, p.Account), at)
}
