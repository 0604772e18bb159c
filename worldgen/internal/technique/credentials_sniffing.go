package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var sniffing = &Technique{
	Name: "sniffing", Stage: stage.Credentials, ID: "T1040", Needs: Root,
	Twin: "An administrator's packet capture",
	Variations: []Variation{
		{Is: "a short capture", Do: func(a *Act) {
			capture := a.scratchPath(".pcap")
			captureTo(a, capture, a.run("tcpdump -i eth0 -c 500 -w "+capture+" port "+a.Of("80", "8080", "3128")))
		}},
		{Is: "a program of its own", Do: func(a *Act) {
			program, capture := a.install(a.programPath(), sim.Program(a.Stream, "pcap_open_live", "eth0")).Values[0], a.scratchPath(".log")
			captureTo(a, capture, a.launch(program+" -o "+capture))
		}},
		{Is: "a service that keeps capturing", Do: func(a *Act) {
			capture := a.scratchPath(".pcap")
			a.service("ExecStart=/usr/bin/env tcpdump -i eth0 -w " + capture + " not port 22\n")
			captureTo(a, capture, a.Session.Now+sim.Second)
			f := a.Host.File(capture)
			f.MTime = a.Host.End - sim.During(a.Stream, sim.Second, sim.Minute)
			f.CTime = f.MTime
		}},
	},
}

func captureTo(a *Act, capture string, at sim.Time) {
	a.Host.Syslog.Say(at, "kernel", "device eth0 entered promiscuous mode")
	a.create(capture, 0o600, at, sim.Opaque(a.Stream, "\xd4\xc3\xb2\xa1", "HTTP/1.1 200 OK", "Authorization: Basic "+a.Token(draw.Mixed, 24)))
}
