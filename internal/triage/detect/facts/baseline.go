package facts

import (
	"fmt"
	"net/netip"
	"time"
)

const (
	// A source is new only against this many earlier logins, the first of them this long before.
	baselineLogins = 3
	baselineAge    = 6 * time.Hour
	// An account's own first login says little until the logs are this old: its owner may come weekly.
	matureAge = 7 * 24 * time.Hour
	// A source that is used on this many days has become usual.
	settledDays = 4
)

// sourceHistory is how a source has been used.
type sourceHistory struct {
	// newcomer is its trust when it first came.
	newcomer     Trust
	days, visits int
	lastDay      int64
	first, last  time.Time
}

func (s *sourceHistory) trustOf(login *Login) Trust {
	wasThereFirst := s.newcomer == Unjudged && s.visits > 1 && s.last.Sub(s.first) > baselineAge
	switch {
	case login.Source == "" || s.days >= settledDays || wasThereFirst:
		return Usual
	case isLoopback(login.Source):
		return Unjudged // someone already on the host, or at the end of a tunnel
	}
	return s.newcomer
}

// WhyUsual says which test a usual login's source passed. It completes "The login is trusted because".
func (l *Login) WhyUsual() string {
	source := l.history
	switch {
	case l.Source == "" || source == nil:
		return "it was made at the host's own console"
	case source.days >= settledDays:
		return fmt.Sprintf("that source logged in on %d different days", source.days)
	}
	return fmt.Sprintf("that source logged in %d times over %s, and the logs hold too little from before then to show that it was new",
		source.visits, Lasting(source.last.Sub(source.first)))
}

// judgeSources compares each login's source with the host's own past.
func (h *Host) judgeSources() {
	sources, seenUsers := map[string]*sourceHistory{}, map[string]bool{}
	logins := h.System.Logins
	for i, login := range logins {
		known := sources[login.Source]
		if known == nil {
			known = &sourceHistory{newcomer: Unjudged, first: login.Start}
			if age := login.Start.Sub(logins[0].Start); i >= baselineLogins && age > baselineAge && (seenUsers[login.User] || age > matureAge) {
				known.newcomer = Unfamiliar
			}
			sources[login.Source] = known
		}
		if day := login.Start.Unix() / 86400; day != known.lastDay {
			known.days, known.lastDay = known.days+1, day
		}
		known.visits, known.last, seenUsers[login.User] = known.visits+1, login.Start, true
		login.AtTheTime = known.trustOf(login)
	}
	for _, login := range logins {
		known := sources[login.Source]
		login.history = known
		login.Trust = known.trustOf(login)
		// An intruder who comes back every day must not make their own break-in look usual.
		if login.Start.Equal(known.first) && h.System.followsGuesses(login) {
			login.Trust = login.AtTheTime
		}
		login.BySource = login.Trust
	}
}

func (s *System) followsGuesses(login *Login) bool {
	const window, many = 72 * time.Hour, 6
	count := 0
	for _, run := range s.FailedFrom(login.Source, login.Start.Add(-window), login.Start) {
		count += run.Count
	}
	return count >= many
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
