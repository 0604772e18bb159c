package site

import (
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var outsideLogin = newWayIn(Source, "outside_login", "T1078.003",
	"a stolen key or password, from an address that is nobody's", "An administrator at a new address, with the VPN open from it",
).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(isPublic, func(o opportunity) bool { return !o.atOffice })
	if !found {
		return nil
	}
	l := a.logInAs(a.dice, o.host, o.person, o.at, a.outsideAddress())
	v := a.passFor(l, o.person)
	v.Outside = l.From
	return v.prove(l.describe()+" came straight from the internet. Its owner should have had the VPN open from the same address.",
		o.person.login+" was on the VPN from "+o.outside+" then, and not from "+l.From+". The login is an intruder's.", o.connection())
})

var editedLogin = newWayIn(Source, "edited_login", "T1070.002",
	"a login whose address the intruder then changed, in all the host's records, to its owner's", "A login that the network saw come from the same address",
).by(func(a *attempt) *Visit {
	// A journal cannot be edited as text.
	o, found := a.findOpportunity(func(h *Host) bool { return !h.Journal }, func(o opportunity) bool { return isLogged(o) && o.isAWholeDayAtHome() })
	if !found {
		return nil
	}
	from := a.office.inside
	if o.host.public {
		from = a.outsideAddress()
	}
	l := a.logInAs(a.dice, o.host, o.person, o.at, from)
	l.From = o.inside
	v := a.passFor(l, o.person)
	v.Addresses = append(v.Addresses, from)
	edited := append(o.host.edited(o.host.Auth, l.Start), o.host.paths([]string{sim.WtmpPath, "/var/log/lastlog", sim.AuditLogPath})...)
	v.Changes = append(v.Changes, &Change{Host: o.host, OptionalFiles: edited})
	if o.host.public {
		v.Outside = from
	}
	return v.prove("the network has no flow from the address of "+l.describe()+".",
		"The flow with that time and port came from "+from+". Someone edited the host's records to show "+o.person.login+"'s address, so the login is an intruder's.",
		Proof{FlowsPath, l.Start.String(), from + ":"}, o.connection())
}).quietly(3)
