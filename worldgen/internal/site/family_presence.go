package site

import (
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var loginOnLeave = newWayIn(Presence, "login_on_leave", "T1133",
	"the VPN account and the login of someone who is on leave", "Someone who swapped a day off, as the rota says",
).by(func(a *attempt) *Visit {
	h := a.pickHost(anyHost)
	for _, p := range draw.Shuffled(a.dice, a.victims()) {
		for range a.Days {
			day := a.dice.Between(0, a.Days-1)
			at := a.midnightOf(day, p.zone) + sim.During(a.dice, 11*sim.Hour, 15*sim.Hour)
			if a.rota.isAway(p, day) && !a.isWeekend(day) && h.isFree(at) && !a.isSpokenFor(p, at) {
				return a.enterOnLeave(h, p, day, at)
			}
		}
	}
	return nil
})

func (a *attempt) enterOnLeave(h *Host, p *person, day int, at sim.Time) *Visit {
	begins := a.midnightOf(day, p.zone) + sim.During(a.dice, 8*sim.Hour, 10*sim.Hour)
	hours := span{begins, begins + sim.During(a.dice, 8*sim.Hour, 8*sim.Hour+30*sim.Minute)}
	lease := a.connect(p, hours, a.outsideAddress(), a.freeLease(a.dice, hours))
	l := a.logInAs(a.dice, h, p, at, lease.inside)
	v := a.passFor(l, p)
	v.cameOver(lease)
	v.Stolen = []Credential{{Owner: p.login}}
	if l.Key != nil {
		v.Paths = append(v.Paths, h.Path(p.keysFile()))
	}
	return v.prove(l.describe()+" falls on a day that the rota mentions for "+p.firstName+".",
		p.firstName+" was on leave, and no note takes that back. Whoever opened the VPN from "+lease.outside+" holds their VPN account and their login.",
		Proof{Files: RotaPath, Text: a.rota.leave[personDay{p, day}].line}, lease.connection())
}

var secondPlace = newWayIn(Presence, "second_place", "T1078.003",
	"a login from the office while its owner works from elsewhere", "Staff who are in the office on some days and not on others",
).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(anyHost, func(o opportunity) bool { return o.isAWholeDayAtHome() && o.person.zone == a.office.zone })
	if !found {
		return nil
	}
	l := a.logInAs(a.dice, o.host, o.person, o.at, a.office.inside)
	v := a.passFor(l, o.person)
	return v.prove(l.describe()+" came from the office, so they should have passed its door.",
		o.person.login+" was not in the office then, but on the VPN from "+o.outside+". Someone else used their login.",
		o.connection(), Proof{Files: DoorPath, Query: dateOf(o.at)})
})
