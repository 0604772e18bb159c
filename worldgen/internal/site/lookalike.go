package site

import (
	"slices"
	"strings"
)

// seemsToFail notes the first check that a harmless visit looks as if it fails, and what clears it.
func (v *Visit) seemsToFail(family Family, cleared Proof, suspicion, finding string) {
	if v.Family == "" {
		v.Family, v.Suspicion, v.Finding = family, suspicion, finding
		v.Proofs = append(v.Proofs, cleared)
	}
}

// isAtANewAddress reports whether a shift is a person's first from its outside address, though not their first.
func (m moment) isAtANewAddress() bool {
	first := slices.IndexFunc(m.person.shifts, func(sh *shift) bool { return sh.outside == m.outside })
	return !m.atOffice && first > 0 && m.person.shifts[first] == m.shift
}

// noteOrdinary keeps a visit by a member of staff.
func (s *Site) noteOrdinary(v *Visit, m moment) {
	s.Visits = append(s.Visits, v)
	l, p := v.login, m.person
	about := sentence(l.describe())
	if leave, listed := s.rota.leave[personDay{p, s.dayOf(l.Start, p.zone)}]; listed {
		v.seemsToFail(Presence, Proof{RotaPath, p.firstName, leave.line}, about+" falls in their booked leave.",
			"A note on the rota has "+p.firstName+" at work that day, so it is harmless.")
	}
	if l.From == m.outside && m.isAtANewAddress() {
		v.Outside = m.outside
		v.seemsToFail(Source, m.connection(), about+" is from a new address.",
			p.login+" had the VPN open from "+m.outside+" that day, so the address is their own.")
	}
	if v.isClearedByAComment() && v.LoggedCommands() {
		v.seemsToFail(Ticket, v.Authority, about+" names a ticket that was changed after it was raised.",
			"With its comment, the ticket covers "+l.host.Name+" at that time.")
	}
	if p.rotation != nil && l.Key == p.rotation.key && l.Start > l.host.LogsFrom {
		v.seemsToFail(Key, Proof{HistoryPath, p.login + " SHA256", "+" + keyRow(p.login, l.Key)}, about+" used a key that they did not have at first.",
			"Commit "+p.rotation.commit.id+" announced that key beforehand.")
	}
	if !m.atOffice && l.From == m.inside && l.From != p.lease {
		v.seemsToFail(Lease, m.connection(), about+" is not from their usual VPN address.",
			"The pool had leased "+l.From+" to "+p.login+" that day.")
	}
}

func (v *Visit) isClearedByAComment() bool {
	return strings.HasPrefix(v.Authority.Files, TicketsFolder) && v.Authority.Text != windowHeading
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
