package policy

import "slices"

// rarestVisits flags the visits whose actor, source or key the site's records show only once.
// It leaves out what is unique in any visit, such as the names of its files.
func rarestVisits(s *site) []*visit {
	counts := s.countFeatures()
	isUnique := func(f feature) bool { return counts[f] == 1 }
	return s.flag(func(v *visit) bool { return slices.ContainsFunc(s.featuresOf(v), isUnique) })
}

// feature is a value of some kind that an event has.
type feature struct{ kind, value string }

func (s *site) countFeatures() map[feature]int {
	counts := map[feature]int{}
	count := func(features ...feature) {
		for _, f := range features {
			counts[f]++
		}
	}
	others := those(s.visits, func(v *visit) bool { return !slices.Contains(s.logins, v) })
	for _, v := range slices.Concat(s.logins, others) {
		count(s.featuresOf(v)...)
	}
	// The door and the VPN are events too. They count twice, for coming and going.
	for _, p := range s.presences {
		for range 2 {
			count(sourceOf(p.account, p.outside), sourceOf(p.account, p.inside))
		}
	}
	return counts
}

func sourceOf(account, address string) feature { return feature{"source", account + " " + address} }

func (s *site) featuresOf(v *visit) []feature {
	if v.isUnattended() {
		return []feature{{"actor", v.account + " unattended"}}
	}
	features := []feature{{"actor", v.account}}
	isAHop := slices.ContainsFunc(s.hosts, func(h *host) bool { return h.address == v.from })
	if !isAHop || v.account == robotAccount {
		features = append(features, sourceOf(v.account, v.from))
	}
	if v.key != "" {
		features = append(features, feature{"key", v.account + " " + v.key})
	}
	if t := s.tickets[v.ticket]; t != nil && t.from != "" {
		features = append(features, sourceOf(t.author, t.from))
	}
	return features
}
