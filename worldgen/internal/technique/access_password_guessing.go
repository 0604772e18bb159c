package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var passwordGuessing = &Technique{
	Name: "password_guessing", Stage: stage.Access, ID: "T1110.001", Needs: Login,
	Twin: "A scanner that never gets in; an administrator who mistypes, then succeeds",
	Variations: []Variation{
		{Is: "a burst against one account", Do: func(a *Act) {
			guess(a, a.Between(8, 20), 10*sim.Second, func() string { return a.Session.Account.Name })
		}},
		{Is: "a list of common names", Do: func(a *Act) {
			guess(a, a.Between(10, 24), 8*sim.Second, func() string { return a.Host.GuessedName(a.Stream) })
		}},
		{Is: "one account, slowly", Do: func(a *Act) {
			guess(a, a.Between(6, 12), 50*sim.Minute, func() string { return a.Session.Account.Name })
		}},
		{Is: "guessed from one address, used from another", TestOnly: true, Do: func(a *Act) {
			guess(a, a.Between(8, 20), 10*sim.Second, func() string { return a.Session.Account.Name })
			if a.Hostile {
				a.optional(Remote, a.Session.From)
				a.Session.From = a.Host.NewAddress(a.Stream)
			}
		}},
	},
}

// guess fails some connections from a new address, the last of them shortly before the session.
func guess(a *Act, connections int, gap sim.Time, user func() string) {
	from, at := a.Host.NewAddress(a.Stream), a.Session.Start
	name := a.Session.Account.Name
	for range connections {
		at -= sim.During(a.Stream, 18*sim.Second, 18*sim.Second+gap)
		a.fail(at, name, from, a.Between(1, 3))
		name = user()
	}
	a.enterByPassword(from)
}

func (a *Act) fail(at sim.Time, user, from string, tries int) {
	a.moment(at)
	a.moment(a.Host.Fail(a.Stream, at, sim.Notable, user, from, tries))
	if a.Hostile {
		a.optional(Account, user)
	}
}

// enterByPassword lets the intruder in from the address. A twin's never gets in, and the
// administrator fumbles their own password.
func (a *Act) enterByPassword(from string) {
	if a.Session.Key = nil; a.Hostile {
		a.Session.From = from
		return
	}
	a.trace(Remote, from)
	a.fail(a.Session.Start-17*sim.Second, a.Session.Account.Name, a.Session.From, a.Between(1, 3))
}
