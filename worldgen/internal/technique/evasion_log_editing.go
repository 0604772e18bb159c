package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var logEditing = &Technique{
	Name: "log_editing", Stage: stage.Evasion, ID: "T1685.006", Needs: Root, AntiForensic: true,
	Twin: "Noise pruned from a log; a log put back with the right owner",
	Variations: []Variation{
		{Is: "an address removed from the login log", Needs: Login, Touches: "auth log", Do: func(a *Act) {
			pruneLog(a, a.Host.Auth, a.Host.Start, a.either(a.Session.From, "user unknown"))
		}},
		{Is: "a wtmp record zeroed", Needs: Login, Touches: "wtmp", Do: func(a *Act) {
			scratch := a.scratchPath("")
			a.run(a.either("utmpdump -r -o ", "cp "+sim.WtmpPath+" ") + scratch)
			a.Host.ReplaceWtmp(a.moment(a.run("mv " + scratch + " " + sim.WtmpPath)))
			a.Session.Zeroed = a.Hostile
			a.trace(File, sim.WtmpPath).SeenInMetadata = true
		}},
		{Is: "hours cut from the system log", Touches: "system log", Do: func(a *Act) {
			pruneLog(a, a.Host.Syslog, a.Session.Start-sim.During(a.Stream, sim.Hour, 3*sim.Hour), a.either("", "Deactivated"))
		}},
		{Is: "the whole visit cut from the login log", Needs: Login, Touches: "auth log", TestOnly: true, Do: func(a *Act) {
			pruneLog(a, a.Host.Auth, a.Session.Start-10*sim.Minute, a.either("", "preauth"))
		}},
	},
}

// sed -i makes a new file, whose birth time stays to show it.
func pruneLog(a *Act, log *sim.Log, since sim.Time, holding string) {
	lines := "/" + holding + "/"
	if holding == "" {
		lines = a.Number(200, 900) + ",$"
	}
	at := a.moment(a.run("sed -i '" + lines + "d' " + log.Path()))
	log.Erase(at, since, holding)
	a.trace(File, log.PathAt(at), log.Path()).SeenInMetadata = true
	a.Host.Syslog.Say(a.run("systemctl restart rsyslog"), "systemd", a.Host.UnitStarted("rsyslog.service", "System Logging Service"))
}
