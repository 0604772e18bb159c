package site

import (
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var borrowedLease = newWayIn(Lease, "borrowed_lease", "T1133",
	"a colleague's VPN account, which is leased an administrator's usual address", "The pool gives a person another address",
).by(func(a *attempt) *Visit {
	around := func(o opportunity) span { return span{o.at - 3*sim.Hour, o.at + 3*sim.Hour} }
	o, found := a.findOpportunity(anyHost, func(o opportunity) bool { return !o.atOffice && !a.isLeased(o.person.lease, around(o)) })
	if !found {
		return nil
	}
	colleague := draw.Pick(a.dice, a.staff[a.Admins:])
	lease := a.connect(colleague, a.hoursAround(o.at), a.outsideAddress(), o.person.lease)
	l := a.logInAs(a.dice, o.host, o.person, o.at, lease.inside)
	v := a.passFor(l, o.person)
	v.cameOver(lease)
	v.Stolen = append(v.Stolen, Credential{Owner: colleague.login})
	return v.prove(l.describe()+" is from their usual VPN address, which the pool may give to anyone.",
		lease.inside+" was leased to "+colleague.login+", from "+lease.outside+". An intruder holds "+colleague.login+"'s VPN account and "+o.person.login+"'s login.",
		lease.connection())
})

// hoursAround is how long an intruder keeps the VPN open for a login.
func (a *attempt) hoursAround(at sim.Time) span {
	return span{max(at-sim.During(a.dice, 10*sim.Minute, 3*sim.Hour), a.Start), at + sim.During(a.dice, longestVisit, 3*sim.Hour)}
}

func (v *Visit) cameOver(lease *shift) {
	v.Outside = lease.outside
	v.Began = append(v.Began, lease.from)
	v.Accounts = append(v.Accounts, lease.person.login)
}
