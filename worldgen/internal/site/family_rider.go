package site

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

func withSocket(line string, owner *sim.Account) string {
	return strings.Replace(line, "SOCKET", "/tmp/tmux-"+strconv.Itoa(owner.UID)+"/default", 1)
}

func isAudited(h *Host) bool { return h.Audited }

// ride has an old implant run a command as a person who is logged in to its host. It gives the implant and the proof.
func (a *attempt) ride(l *login, at sim.Time, line string) (*agent, []Proof) {
	h := l.host
	implant := installLongAgo(a.dice, h)
	h.Exec(sim.Process{At: at, PID: h.PID(at), Parent: implant.process, As: l.Account, Line: withSocket(line, l.Account)})
	parent := strconv.Itoa(implant.process)
	return implant, []Proof{
		{Files: h.Path(sim.AuditLogPath), Query: "audit(" + at.Unix(), Text: " ppid=" + parent + " "},
		{Files: h.Path(sim.ProcessListPath), Text: " " + parent + " "},
	}
}

var forwardedAgent = newWayIn(Rider, "forwarded_agent", "T1563.001",
	"an old implant that hops on through an administrator's forwarded agent", "The administrator's own hop",
).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(anyHost, isLogged)
	first := a.pickHost(func(h *Host) bool { return h.Audited && h != o.host })
	if !found || first == nil {
		return nil
	}
	p, key := o.person, o.person.keyAt(o.at)
	own := a.logIn(a.dice, first, p.login, o.at-5*sim.Minute, o.inside, key)
	own.LookAround(1, 3)
	implant, proofs := a.ride(own, o.at-sim.Second/2, "ssh "+o.host.Name)
	l := a.logIn(a.dice, o.host, p.login, o.at, first.Address, key)
	v := a.passFor(l, p)
	own.Now = l.Now
	own.logOut()
	// The key never left the laptop.
	v.Stolen, v.Changes = nil, append(v.Changes, implant.Change)
	return v.prove(l.describe()+" is a hop from "+first.Name+", where one ssh was started outside any login.",
		"That ssh was a child of "+implant.program+", and not of "+p.login+"'s shell. The program is an implant, and it borrowed their agent.", proofs...)
})

var terminalSocket = newWayIn(Rider, "terminal_socket", "T1563",
	"an old implant that opens a window in an administrator's tmux", "The administrator's own second window",
).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(isAudited, isLogged)
	if !found {
		return nil
	}
	own := a.logInAs(a.dice, o.host, o.person, o.at, o.inside)
	a.authorise(a.dice, own, o.person)
	own.LookAround(0, 3)
	at := own.Run(own.Account, "tmux new-session") + sim.During(a.dice, 6*sim.Second, 30*sim.Second)
	implant, proofs := a.ride(own, at, "tmux -S SOCKET new-window")
	v := own.visit()
	v.Session, o.person.abused = own.secondTerminal(a.dice, at+sim.Second), true
	v.Began = []sim.Time{at, own.Start}
	a.plant(v)
	own.Now = v.Session.Now
	own.logOut()
	v.Changes = append(v.Changes, implant.Change)
	return v.prove("during "+own.describe()+", a tmux window was opened from outside any login.",
		"It was opened by "+implant.program+". The program is an implant, and what ran in that window is the intruder's.", proofs...)
})
