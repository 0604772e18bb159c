package facts

import (
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// lastList is the parser of what last and lastb print. Such a list cuts names short and may have no seconds,
// so it counts only for what no log has.
const lastList = "last"

// IsOnlyListed reports whether a login is known from the output of last alone.
func (l *Login) IsOnlyListed() bool { return len(l.In) == 1 && l.In[0] == lastList }

// withoutListedCopies takes logins in time order.
func withoutListedCopies(logins []*Login) []*Login {
	if !slices.ContainsFunc(logins, (*Login).IsOnlyListed) {
		return logins
	}
	hasRecords := slices.ContainsFunc(logins, func(l *Login) bool { return l.In[0] == "utmp" || l.In[0] == "wtmpdb" })
	byMinute := map[int64][]*Login{}
	keep := func(login *Login) {
		if minute := login.Start.Unix() / 60; len(byMinute[minute]) < maxOpen {
			byMinute[minute] = append(byMinute[minute], login)
		}
	}
	for _, login := range logins {
		if !login.IsOnlyListed() {
			keep(login)
		}
	}
	return slices.DeleteFunc(logins, func(login *Login) bool {
		if !login.IsOnlyListed() {
			return false
		}
		minute := login.Start.Unix() / 60
		near := slices.Concat(byMinute[minute-1], byMinute[minute], byMinute[minute+1])
		// A collector printed its list from the very records that were read.
		isCopy := hasRecords && login.Marks[0].File.Output || slices.ContainsFunc(near, login.lists)
		if !isCopy {
			keep(login)
		}
		return isCopy
	})
}

// lists reports whether a line of last's may stand for another file's login.
func (l *Login) lists(other *Login) bool {
	const userWidth, hostWidth = 8, 16
	sameHost := sameSource(l, other) || isCutFrom(l.Source, other.Source, hostWidth)
	sameUser := l.User == other.User || isCutFrom(l.User, other.User, userWidth)
	isNear := l.Start.Sub(other.Start).Abs() < time.Minute+slowLogin
	return sameUser && sameHost && isNear && l.Marks[0].File != other.Marks[0].File
}

func isCutFrom(a, b string, width int) bool {
	return len(a) == width && strings.HasPrefix(b, a) || len(b) == width && strings.HasPrefix(a, b)
}

// withOneList keeps the failures of the longest of lastb's lists, since collectors print it in several ways.
func (f *failureLog) withOneList(runs []*Failures) []*Failures {
	counts := map[*evidence.File]int{}
	var longest *evidence.File
	for _, run := range runs {
		if run.witness.log != lastList {
			continue
		}
		counts[run.First.File] += run.Count
		if counts[run.First.File] > counts[longest] {
			longest = run.First.File
		}
	}
	f.totals[witness{log: lastList}] = counts[longest]
	return slices.DeleteFunc(runs, func(run *Failures) bool { return run.witness.log == lastList && run.First.File != longest })
}
