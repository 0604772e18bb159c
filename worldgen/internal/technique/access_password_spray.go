package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var passwordSpray = &Technique{
	Name: "password_spray", Stage: stage.Access, ID: "T1110.003", Needs: Login,
	Twin: "A spray that finds nothing; an administrator who mistypes, then succeeds",
	Variations: []Variation{
		{Is: "one source, a try per account", Do: func(a *Act) { spray(a, 1, 2, 20*sim.Minute) }},
		{Is: "many sources in turn", Do: func(a *Act) { spray(a, a.Between(3, 6), 2, 10*sim.Minute) }},
		{Is: "rounds that are hours apart", Do: func(a *Act) { spray(a, 2, 3, 45*sim.Minute) }},
	},
}

func spray(a *Act, sources, rounds int, gap sim.Time) {
	addresses := make([]string, sources)
	for i := range addresses {
		addresses[i] = a.Host.NewAddress(a.Stream)
	}
	at, turn := a.Session.Start, 0
	for range rounds {
		for _, person := range a.Host.Staff {
			at -= sim.During(a.Stream, gap/4, gap)
			a.fail(at, person.Name, addresses[turn%sources], 1)
			turn++
		}
	}
	if sources > 1 {
		a.optional(Remote, addresses[1:]...)
	}
	a.enterByPassword(addresses[0])
}
