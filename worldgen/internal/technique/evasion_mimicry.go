package technique

import "github.com/postmortem/postmortem/internal/proving/stage"

var mimicry = &Technique{
	Name: "mimicry", Stage: stage.Evasion, ID: "T1036.005",
	Twin: "A second build of a daemon; a tool in a dot folder",
	Variations: []Variation{
		{Is: "a daemon's name in the wrong folder", Do: func(a *Act) {
			a.launch(a.install(a.programPath()+"/"+a.Of("sshd", "crond", "rsyslogd", "dbus-daemon", "systemd-udevd"), a.client()).Values[0])
		}},
		{Is: "a folder that looks like X11's", ID: "T1564.001", Do: func(a *Act) {
			a.launch(a.payloadAt(a.Of("/tmp/", "/var/tmp/") + a.Of(".X11-unix", ".ICE-unix", ".font-unix", "...") + "/" + a.name()).Values[0])
		}},
		{Is: "a made-up part of systemd", Needs: Root, Do: func(a *Act) {
			a.service("ExecStart=" + a.install("/usr/lib/systemd/systemd-"+a.name(), a.client()).Values[0] + "\n")
		}},
	},
}
