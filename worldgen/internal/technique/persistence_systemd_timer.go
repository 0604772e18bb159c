package technique

import (
	"fmt"
	"path"

	"github.com/postmortem/postmortem/internal/proving/stage"
)

var systemdTimer = &Technique{
	Name: "systemd_timer", Stage: stage.Persistence, ID: "T1053.006",
	Twin: "A timer for a routine job",
	Variations: []Variation{
		{Is: "a system timer for a planted program", Needs: Root, Do: func(a *Act) { addTimer(a, systemUnits+"/"+a.name(), a.payload()) }},
		{Is: "a system timer with the command inline", Needs: Root, Do: func(a *Act) {
			addTimer(a, systemUnits+"/"+a.name(), "/bin/sh -c '"+a.callout()+"'")
		}},
		{Is: "a user's timer", Needs: Login, Do: func(a *Act) { addTimer(a, a.userUnit(""), a.payload()) }},
	},
}

func addTimer(a *Act, stem, command string) {
	schedule, description := a.schedule(), a.description()
	a.write(stem+".service", 0o644, serviceUnit(description, "Type=oneshot\nExecStart="+command+"\n"))
	timer := fmt.Sprintf("[Timer]\nOnCalendar=*-*-* 00/%d:%02d:00\n\n[Install]\nWantedBy=timers.target\n", schedule.Hours, schedule.Minute)
	a.enable(a.write(stem+".timer", 0o644, timer), "timers", description)
	ticks := a.Host.Ticks(schedule, a.Session.Now)
	a.Host.TimerRan(ticks, path.Base(stem)+".service", description)
	a.contacted(ticks...)
}
