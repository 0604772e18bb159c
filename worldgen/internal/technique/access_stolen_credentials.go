package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var stolenCredentials = &Technique{
	Name: "stolen_credentials", Stage: stage.Access, ID: "T1078.003", Needs: Login,
	Twin: "An administrator on call from a hotel, who said so beforehand",
	Variations: []Variation{
		{Is: "a stolen key", Do: func(a *Act) { comeFromElsewhere(a, a.Session.Account.Key) }},
		{Is: "a stolen password", Do: func(a *Act) { comeFromElsewhere(a, nil) }},
		{Is: "a leaked password, tried on colleagues first", Do: func(a *Act) {
			comeFromElsewhere(a, nil)
			for i, person := range a.Host.Staff[:3] {
				if a.Hostile || person == a.Session.Account {
					a.fail(a.Session.Start-sim.Time(i+1)*25*sim.Second, person.Name, a.Session.From, 1)
				}
			}
		}},
	},
}

func comeFromElsewhere(a *Act, key *sim.Key) {
	s, person := a.Session, a.Session.Account
	s.From, s.Key = a.Host.NewAddress(a.Stream), key
	if a.Hostile {
		// The owner is at their desk meanwhile.
		own := a.Host.Visit(a.Stream, person, s.Start-sim.During(a.Stream, 5*sim.Minute, 15*sim.Minute))
		own.Now = max(own.Now, s.Start+sim.During(a.Stream, 2*sim.Minute, 20*sim.Minute))
		return
	}
	person.TravelsAt, person.TravelAddress = s.Start-sim.During(a.Stream, sim.Hour, 2*sim.Hour), s.From
	a.trace(Remote, s.From)
	notice := a.Host.Login(a.Stream, person, person.TravelsAt-sim.During(a.Stream, 3*sim.Hour, 5*sim.Hour))
	motd := a.Host.File(sim.MotdPath)
	notice.Run(a.Host.Root, "vi "+sim.MotdPath)
	motd.Rewrite(notice.Linger(20*sim.Second, sim.Minute), sim.Text(motd.Text+"On call: "+person.Name+", away from the office and connecting from "+s.From+".\n"))
	notice.Wait(5*sim.Second, sim.Minute)
}
