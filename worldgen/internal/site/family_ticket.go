package site

import "github.com/postmortem/postmortem/worldgen/internal/sim"

// ticketOpportunity is a moment at which the administrator needs a ticket, however one reads the rota's dates.
func (a *attempt) ticketOpportunity() (_ opportunity, found bool) {
	const margin = 7 * sim.Hour
	return a.findOpportunity(anyHost, func(o opportunity) bool {
		return isLogged(o) && !a.isOnCall(o.person, o.at-margin) && !a.isOnCall(o.person, o.at+margin)
	})
}

func (a *attempt) workUnder(t *ticket, o opportunity) *Visit {
	l := a.logInAs(a.dice, o.host, o.person, o.at, o.inside)
	l.announce(t)
	v := a.workIn(l, o.person)
	v.Paths = append(v.Paths, t.path())
	v.Proofs = append(v.Proofs, Proof{o.host.AuthLogs(), announcement(t), announcement(t)}, t.lastWord())
	return v
}

var stretchedTicket = newWayIn(Ticket, "stretched_ticket", "T1078.003",
	"a login from an administrator's own laptop, under a ticket for another host or time", "A ticket that covers the change, if only by a comment",
).by(func(a *attempt) *Visit {
	o, found := a.ticketOpportunity()
	if !found {
		return nil
	}
	h, other := o.host, a.otherHost(a.dice, o.host)
	t, fault := a.newTicket(a.dice, []string{h.Name}, windowAround(a.dice, o.at)), "it is for another time"
	switch a.dice.Between(0, 5) {
	case 0:
		t.comment = a.moveTo(a.dice, windowApartFrom(a.dice, o.at))
	case 1:
		t.window = windowApartFrom(a.dice, o.at)
	case 2:
		t.hosts, t.comment, fault = []string{h.Name, other}, dropHost(a.dice, h.Name), "a comment took "+h.Name+" off it"
	case 3:
		t.hosts, t.comment, fault = []string{other}, addHost(a.dice, a.otherHost(a.dice, h, other)), "it does not name "+h.Name
	case 4:
		t.hosts, t.comment, fault = []string{other}, refuse(a.dice, h.Name), h.Name+" was asked for and refused"
	case 5:
		t.window, t.comment = windowApartFrom(a.dice, o.at), refuse(a.dice, a.spell(t.window))
	}
	a.raiseBefore(a.dice, t, o.at)
	v := a.workUnder(t, o)
	return v.prove(v.login.describe()+" made changes under "+t.id+". Check what that ticket allows.",
		t.id+" does not cover the login: "+fault+". "+o.person.login+" was not on call, so it was not their doing.",
		Proof{RotaPath, dateOf(o.at), dateOf(o.at)})
})

var forgedTicket = newWayIn(Ticket, "forged_ticket", "T1036",
	"a ticket that the intruder raised in an administrator's name", "A ticket that was raised from wherever its author was working",
).by(func(a *attempt) *Visit {
	o, found := a.ticketOpportunity()
	if !found {
		return nil
	}
	t := a.newTicket(a.dice, []string{o.host.Name}, windowAround(a.dice, o.at))
	raised, found := drawMoment(a.dice, []*person{o.person}, func(m moment) bool {
		return m.at < t.window.from && m.at > o.at-4*sim.Day && !a.isSpokenFor(m.person, m.at)
	})
	if !found {
		a.tickets = a.tickets[:len(a.tickets)-1]
		return nil
	}
	t.raised, t.from, t.approver = raised, a.outsideAddress(), a.approverFor(a.dice, raised)
	v := a.workUnder(t, o)
	// The tracker takes a password, so a new key alone would not shut them out.
	v.Stolen = []Credential{{Owner: o.person.login, Opens: a.Hosts}}
	v.Outside, v.Began, v.brokeRuleAt, v.Authority = t.from, append(v.Began, raised.at), raised.at, t.lastWord()
	return v.prove(v.login.describe()+" made changes under "+t.id+", which was raised from "+t.from+".",
		o.person.login+" was working from "+raised.outside+" when "+t.id+" was raised. An intruder wrote the ticket, and then used it.",
		Proof{TrackerPath, t.id, t.trackerLine()}, raised.whereabouts())
})
