package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var fileCapability = &Technique{
	Name: "file_capability", Stage: stage.Escalation, ID: "T1548", Needs: Root,
	Twin: "A program that may bind a low port or open raw sockets",
	Variations: []Variation{
		{Is: "cap_setuid on a packaged interpreter", Touches: "perl", Do: func(a *Act) {
			setCapability(a, a.trace(File, "/usr/bin/perl"), a.either("cap_setuid", "cap_net_bind_service"))
		}},
		{Is: "cap_dac_read_search on a new tool", Do: func(a *Act) {
			tool := a.install(a.programPath(), sim.Program(a.Stream, "opendir", "fopen"))
			setCapability(a, tool, a.either("cap_dac_read_search", "cap_net_raw"))
		}},
		{Is: "cap_sys_admin on a program that calls out", Do: func(a *Act) {
			setCapability(a, a.install(a.programPath(), a.client()), a.either("cap_sys_admin", "cap_net_bind_service"))
		}},
	},
}

func setCapability(a *Act, program *Trace, capability string) {
	f := a.Host.File(program.Values[0])
	f.Capabilities, f.CTime, program.SeenInMetadata = capability+"=ep", a.run("setcap "+capability+"=ep "+f.Path), true
}
