package facts

import (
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

// judgeSources compares each login's source with the host's own past.
func (h *Host) judgeSources() {
	type history struct {
		standing     Standing
		days, visits int
		lastDay      int64
		first, last  time.Time
	}
	sources, seenUsers := map[string]*history{}, map[string]bool{}
	logins := h.System.Logins
	for i, login := range logins {
		known := sources[login.Source]
		if known == nil {
			known = &history{standing: Unjudged, first: login.Start}
			if age := login.Start.Sub(logins[0].Start); i >= baselineLogins && age > baselineAge && (seenUsers[login.User] || age > matureAge) {
				known.standing = Unfamiliar
			}
			sources[login.Source] = known
		}
		if day := login.Start.Unix() / 86400; day != known.lastDay {
			known.days, known.lastDay = known.days+1, day
		}
		known.visits, known.last, seenUsers[login.User] = known.visits+1, login.Start, true
	}
	for _, login := range logins {
		known := sources[login.Source]
		wasThereFirst := known.standing == Unjudged && known.visits > 1 && known.last.Sub(known.first) > baselineAge
		if login.Standing = known.standing; login.Source == "" || known.days >= settledDays || wasThereFirst {
			login.Standing = Usual
		} else if isLoopback(login.Source) {
			login.Standing = Unjudged // someone already on the host, or at the end of a tunnel
		}
		login.BySource = login.Standing
	}
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
